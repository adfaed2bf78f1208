"""Stand-ins for a model: a Request goes in and a Reply comes out. No HTTP."""

from course_lib.mock.planner import Planner
from course_lib.mock.recording import recorded
from course_lib.mock.replay import Replay
from course_lib.mock.script import Script

__all__ = ["Planner", "Replay", "Script", "recorded"]

"""Four ways to keep a long run's history small. Each is a Hook, and they combine in any order."""

from course_lib.agent.context.compact import Compact
from course_lib.agent.context.html_text import html_to_text
from course_lib.agent.context.offload import Offload
from course_lib.agent.context.subagent import Subagent
from course_lib.agent.context.trim import Trim

__all__ = ["Compact", "Offload", "Subagent", "Trim", "html_to_text"]

"""The finished loop."""

from course_lib.agent.agent import Agent
from course_lib.agent.hooks import Approval, Guard, Hook
from course_lib.agent.loop import Run
from course_lib.agent.result import Result, Step
from course_lib.agent.retry import Retry
from course_lib.agent.stops import Limits, Stop

__all__ = ["Agent", "Approval", "Guard", "Hook", "Limits", "Result", "Retry", "Run", "Step", "Stop"]

"""Feedback from outside the model: checkers, and loops that act on what they say."""

from course_lib.agent.feedback.checker import Checker, Feedback, all_of
from course_lib.agent.feedback.code_check import CodeCheck
from course_lib.agent.feedback.loops import Attempt, Outcome, reflexion, revise
from course_lib.agent.feedback.reflection import ReflectOnRepeat
from course_lib.agent.feedback.rule_check import RuleCheck
from course_lib.agent.feedback.search_check import SearchCheck
from course_lib.agent.feedback.tool_check import ToolCheck

__all__ = [
    "Attempt",
    "Checker",
    "CodeCheck",
    "Feedback",
    "Outcome",
    "ReflectOnRepeat",
    "RuleCheck",
    "SearchCheck",
    "ToolCheck",
    "all_of",
    "reflexion",
    "revise",
]

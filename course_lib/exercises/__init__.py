"""The exercises: a file of checks and hints for each chapter, and a file for each solution."""

from course_lib.exercises.checking import Verdict, check, hint, solution
from course_lib.exercises.exercise import Exercise, Trial, Wrong, expect

__all__ = ["Exercise", "Trial", "Verdict", "Wrong", "check", "expect", "hint", "solution"]

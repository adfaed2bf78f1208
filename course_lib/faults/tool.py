"""Ways in which a tool fails. Each wraps a tool, and counts that tool's own calls."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from course_lib.faults.schedule import Schedule, When

if TYPE_CHECKING:  # the endpoint imports this package, and must start without the tools
    from course_lib.tools import Tool

Work = Callable[[], object]


def _wrap(tool: Tool, name: str, instead: Callable[[Work], object], when: When) -> Tool:
    from course_lib.deadline import awaited
    from course_lib.tools import Tool

    if not isinstance(tool, Tool):
        raise TypeError(f"{name} wraps a Tool, as in {name}(get_weather), not {tool!r:.60}.")
    schedule, numbers = Schedule(name, **when), itertools.count(1)

    def faulty(**arguments: object) -> object:
        def work() -> object:
            return awaited(tool.function(**arguments))

        return instead(work) if next(numbers) in schedule else work()

    return replace(tool, function=faulty)


def raises(tool: Tool, error: BaseException | None = None, **when: Unpack[When]) -> Tool:
    """The tool raises `error`; by default one that a retry does not fix."""

    def fail(work: Work) -> object:
        raise (error or RuntimeError(f"{tool.name} has a bug")).with_traceback(None)

    return _wrap(tool, "raises", fail, when)


def flaky(tool: Tool, times: int = 1, error: Exception | None = None) -> Tool:
    """The tool fails `times` times, with a transient error by default, and then works."""
    error = error or ConnectionError(f"{tool.name} is unavailable, try again")
    return raises(tool, error, on=range(1, times + 1))


def hangs(tool: Tool, seconds: float = 30, **when: Unpack[When]) -> Tool:
    """The tool says nothing for `seconds`, and then works."""

    def dawdle(work: Work) -> object:
        time.sleep(seconds)
        return work()

    return _wrap(tool, "hangs", dawdle, when)


def huge_result(tool: Tool, size: int = 1_000_000, **when: Unpack[When]) -> Tool:
    """The result is followed by log lines, up to `size` characters."""
    from course_lib.tools.results import as_text

    def pad(work: Work) -> object:
        result, line = as_text(work()), "\ndebug: cache checked, nothing to report"
        return (result + line * (size // len(line) + 1))[: max(size, len(result))]

    return _wrap(tool, "huge_result", pad, when)


class _Handle:
    def __init__(self, result: object) -> None:
        self.result = result

    def __repr__(self) -> str:
        return f"<Handle {self.result}>"


def unserialisable_result(tool: Tool, **when: Unpack[When]) -> Tool:
    """The tool's function returns an object that `json.dumps` refuses."""
    return _wrap(tool, "unserialisable_result", lambda work: _Handle(work()), when)


def times_out_after_effect(tool: Tool, **when: Unpack[When]) -> Tool:
    """The tool does its work, and then its answer is lost."""

    def lose_answer(work: Work) -> object:
        work()
        raise TimeoutError(f"{tool.name} timed out")

    return _wrap(tool, "times_out_after_effect", lose_answer, when)

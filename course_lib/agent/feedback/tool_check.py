"""Feedback from a tool: the answer has to agree with the result of one call."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from course_lib.agent.feedback.checker import Feedback, clipped
from course_lib.agent.feedback.extraction import (
    MAX_ANSWER,
    TOO_LONG,
    in_order,
    numbers_in,
    terms,
    tidy,
)
from course_lib.tools import Tool

_LABEL = re.compile(r'\b[^\W\d]\w*"?\s*[:=]')


@dataclass(frozen=True)
class ToolCheck:
    """Runs the call for each check. `agrees(answer, result)` replaces the usual comparison."""

    tool: Tool
    arguments: Mapping[str, Any]
    agrees: Callable[[str, str], bool] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.tool, Tool) or not isinstance(self.arguments, Mapping):
            raise TypeError(
                'Give a Tool and its arguments, as in ToolCheck(calculator, {"expression": "1+1"}).'
            )
        self.tool.validate(self.arguments)

    def __call__(self, answer: str) -> Feedback:
        if len(answer) > MAX_ANSWER:
            return Feedback(False, TOO_LONG)
        result, name = self.tool.run(self.arguments), self.tool.name
        if (self.agrees or self._states)(tidy(answer), result):
            return Feedback(True, f"The answer agrees with {name}.")
        return Feedback(False, f"The answer does not agree. {name} gave: {clipped(result, 500)}")

    def _states(self, answer: str, result: str) -> bool:
        """The answer ends on the result's numbers and has its words, or else quotes the result."""
        if wanted := numbers_in(result):
            # Working may come first, and the question may be repeated anywhere.
            asked = json.dumps(list(self.arguments.values()), ensure_ascii=False, default=str)
            repeated = set(numbers_in(asked)) - set(wanted)
            stated = [number for number in numbers_in(answer) if number not in repeated]
            known = set(terms(asked))
            if len(wanted) > 1:  # only their order and labels say which number is which
                needed = [term for term in terms(result) if term not in known]
                return stated[-len(wanted) :] == wanted and in_order(needed, terms(answer))
            values = set(terms(_LABEL.sub("", result))) - known
            return stated[-1:] == wanted and values <= set(terms(answer))
        words = map(re.escape, result.strip(" \n.").split())
        phrase = r"\s+".join(words)
        quoted = rf"(?<![a-z])(?<!not ){phrase}(?![a-z])"
        return bool(phrase and re.search(quoted, answer, re.IGNORECASE))

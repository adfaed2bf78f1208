"""Feedback from rules: the answer's length, a pattern and a JSON Schema."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from course_lib.agent.feedback.checker import Feedback, clipped, listed
from course_lib.agent.feedback.extraction import MAX_ANSWER, TOO_LONG, json_in, tidy
from course_lib.agent.stops import require_count
from course_lib.conversation import Json

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_WORD = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff]+")  # a Chinese character counts as one


@dataclass(frozen=True, kw_only=True)
class RuleCheck:
    """Give any of the rules. `pattern` has to be found somewhere, unless it anchors itself."""

    min_words: int | None = None
    max_words: int | None = None
    max_characters: int | None = None
    pattern: str | None = None
    schema: Json | None = None

    def __post_init__(self) -> None:
        if all(rule is None for rule in vars(self).values()):
            raise ValueError("Give at least one rule, as in RuleCheck(max_words=50).")
        for name in ("min_words", "max_words", "max_characters"):
            if (limit := getattr(self, name)) is not None:
                require_count(name, limit)
        if self.min_words and self.max_words and self.min_words > self.max_words:
            raise ValueError("`min_words` is above `max_words`, so no answer could pass.")
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ValueError(f"`pattern` is not a regular expression: {error}.") from None
        if self.schema is not None:
            _ = self._validator  # a bad schema is reported before any request is paid for

    def __call__(self, answer: str) -> Feedback:
        if len(answer) > MAX_ANSWER:
            return Feedback(False, TOO_LONG)
        if not (text := tidy(answer).strip()):
            return Feedback(False, "The answer is empty.")
        value, misfits = (None, []) if self.schema is None else self._read_json(text)
        problems = [*self._broken_rules(text), *misfits]
        return Feedback(not problems, listed(problems) or "The answer keeps the rules.", value)

    def _broken_rules(self, text: str) -> Iterator[str]:
        words = sum(any(map(str.isalnum, word)) for word in _WORD.findall(text))
        if self.min_words and words < self.min_words:
            yield f"The answer has {words} words. Use at least {self.min_words} words."
        if self.max_words and words > self.max_words:
            yield f"The answer has {words} words. Use at most {self.max_words} words."
        if (most := self.max_characters) and len(text) > most:
            yield f"The answer has {len(text)} characters. Use at most {most} characters."
        if self.pattern and not re.search(self.pattern, text):
            yield f"The answer has to match this regular expression: {self.pattern}"

    def _read_json(self, text: str) -> tuple[Any, list[str]]:
        try:
            value = json_in(text)
            errors = sorted(self._validator.iter_errors(value), key=lambda error: error.json_path)
        except ValueError as error:
            return None, [f"The answer holds no valid JSON: {clipped(str(error), 200)}."]
        except RecursionError:
            return None, ["The JSON is nested too deeply."]
        # A message opens with the offending value, however long, and ends with the rule.
        said = (e.message if len(e.message) < 200 else f"...{e.message[-200:]}" for e in errors)
        return value, [
            f"{clipped(e.json_path, 100)}: {m}" for e, m in zip(errors, said, strict=True)
        ]

    @cached_property
    def _validator(self) -> "Validator":
        import jsonschema
        from referencing import Registry

        if not isinstance(self.schema, dict):
            raise ValueError(f"`schema` is a JSON Schema as a dict, not {self.schema!r:.60}.")
        kind = jsonschema.validators.validator_for(self.schema, jsonschema.Draft202012Validator)
        try:
            kind.check_schema(self.schema)
        except jsonschema.SchemaError as error:
            raise ValueError(f"`schema` is not a JSON Schema: {error.message}") from None
        # An empty registry fetches no `$ref`.
        return kind(self.schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)

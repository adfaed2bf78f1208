"""Conditions on one result: a number against a limit, or a word that it holds."""

import operator
import re
from typing import NamedTuple

from course_lib.mock.planner.clauses import Clause
from course_lib.mock.planner.results import MAX_READ, Call
from course_lib.mock.planner.tokens import tokenize
from course_lib.mock.planner.words import STATES, UNITS, term

_SIGNS = {">": operator.gt, "<": operator.lt, ">=": operator.ge, "<=": operator.le, "": operator.eq}
_YES_OR_NO = {"true": True, "yes": True, "是": True, "false": False, "no": False, "否": False}
_NEGATIONS = ("not", "isn't", "hasn't", "doesn't", "不", "没", "没有", "unless", "除非")
_PASSED_OVER = (*_NEGATIONS[4:7], "not", "still", "a", "的话")
_FALSE = r"\s*:\s*(?:false|no|none|null|0(?!\.\d*[1-9]))\b"


class Test(NamedTuple):
    text: str
    # The words that say which result is tested, with and without those of the test itself.
    subjects: list[Clause]
    rest: Clause
    # A sign, which compares with `limit`, or else the term to look for.
    word: str
    limit: float
    unit: str
    negated: bool

    def holds(self, step: Call) -> bool | None:
        """None if the result does not tell."""
        if self.word in _SIGNS:
            number = step.number(self.unit)
            verdict = _SIGNS[self.word](float(number), self.limit) if number else None
        else:
            verdict = _shows(self.word, step.text.lower()) if step.state == "done" else None
        return None if verdict is None else verdict != self.negated


def read_test(clause: Clause) -> Test | None:
    """For "if ...": a comparison with a number, a known state, or the word after "is"."""
    kept = (t._replace(term="IS") if "n't" in t.text else t for t in clause.tokens[1:])
    words = Clause(clause.task, [token for token in kept if token.text not in _PASSED_OVER])
    for at, token in enumerate(words.tokens):
        follows_is = words.term(at - 1) in ("IS", "I_AM") and not token.term.isupper()
        if follows_is or (token.term and (token.term in _SIGNS or token.term in STATES)):
            break
    else:
        return None
    word, limit, unit, end = token.term, 0.0, "", at + (token.kind != "number")
    if word == "temperature" and words.term(end) == "OR":  # "warmer than"
        word, unit, end = "<" if token.text[0] == "c" else ">", word, end + 1
    if token.kind == "quote":
        word = term(token.text.lower())
    elif word in _SIGNS and words.kind(end) == "number":
        limit, end = float(words.tokens[end].text), end + 1
        unit, end = (words.term(end), end + 1) if words.term(end) in UNITS else (unit, end)
    elif word in (*_SIGNS, "temperature"):  # How cold is cold? Only a guess could say.
        return None
    place = end  # "... in New York today"
    while words.term(end) in ("IN", "THERE", "NOW") or (end > place and words.kind(end) == "name"):
        end += 1
    subject = words[:at] + words.tokens[place:end]
    warmth = [token._replace(term="temperature")] * (unit in ("temperature", "celsius"))
    subjects = [subject + (warmth if word in _SIGNS else [token]), subject]
    negations = [t.start < token.start for t in clause.tokens if t.text.lower() in _NEGATIONS]
    text = clause.task[clause.tokens[0].start : words.tokens[end - 1].end]
    test = Test(text, subjects, words[end:], word, limit, unit, len(negations) % 2 == 1)
    return test if all(negations) else None


def _shows(word: str, result: str) -> bool | None:
    """A word that is absent says nothing, unless another state of its kind stands in its place."""
    text = re.sub("[\"'_]|(?<=[小中大暴阵雷])(?=[雨雪])", " ", result[:MAX_READ])
    words = Clause(text, tokenize(text))
    for i, token in enumerate(words.tokens):
        if token.term == word:
            is_false = re.match(_FALSE, text[token.end :])
            return not (is_false or "NOT" in (words.term(i - 1), words.term(i - 2)))
    is_other = word in STATES and any(STATES.get(other) == STATES[word] for other in words.terms)
    return False if is_other else _YES_OR_NO.get(text.strip(" .。"))

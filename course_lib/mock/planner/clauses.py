"""Cutting a task into clauses, each of which asks for one thing."""

import re
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from itertools import zip_longest

from course_lib.mock.planner.tokens import Token, is_chinese
from course_lib.mock.planner.words import IDLE

# After "if", this gives a value and tests nothing.
_SUPPOSED = r"it(?:'s| is) -?\d+ ?(?:°|deg)"
_INFIX = r"(?:times|plus|minus|(?:divided|multiplied) by|[加减乘除][以上去]?) ?\d"
_OBJECTS, _JOINTS = ("THE", "PLEASE", "IT"), ("AND", "COMMA", "THEN", "END")


@dataclass
class Clause:
    task: str
    tokens: list[Token]
    # The terms of the connectives before it.
    joints: Set[str] = frozenset()

    def __post_init__(self) -> None:
        self.terms = {token.term for token in self.tokens}
        self.text = self.task[self.tokens[0].start : self.tokens[-1].end] if self.tokens else ""

    def __getitem__(self, part: slice) -> "Clause":
        return Clause(self.task, self.tokens[part], self.joints)

    def __add__(self, tokens: list[Token]) -> "Clause":
        return Clause(self.task, self.tokens + tokens, self.joints)

    def term(self, i: int) -> str:
        """The term of token `i`. Beyond either end it is that of a sentence's end."""
        return self.tokens[i].term if 0 <= i < len(self.tokens) else "END"

    def kind(self, i: int) -> str:
        return self.tokens[i].kind if 0 <= i < len(self.tokens) else ""

    def extends_sum(self, i: int) -> bool:
        """Whether a sign at `i` works on all before it: "5 plus 3, times 2", 5加3再乘以2."""
        is_lone = self.term(i - 1) in ("COMMA", "THEN") and self.term(i - 2) not in _JOINTS
        return is_lone and bool(re.match(_INFIX, self[i : i + 3].text))


def is_request(clause: Clause) -> bool:
    """Whether a clause opens a request of its own: "then ...", "what ...", "write a ..."."""
    first = clause.tokens[0]
    is_order = first.text[1:].islower() and first.term.islower() and clause.term(1) in _OBJECTS
    is_relative = first.text in ("who", "which", "where") and "AND" not in clause.joints
    if "END" in clause.joints or ("THEN" in clause.joints and first.term not in ("IN", "OF")):
        return True
    return is_order or (first.term in ("ASK", "IF") and not is_relative)


def split_clauses(task: Clause, asks: Callable[[Clause], bool]) -> list[Clause]:
    """A piece that `asks` for nothing stays with its neighbour, which must then account for it."""
    # Each clause's first token, its end and its joints. The last one may be `waiting` for more.
    spans: list[tuple[int, int, Set[str]]] = []
    waiting = False
    pieces = list(_pieces(task))
    for (start, end, joints), following in zip_longest(pieces, pieces[1:]):
        piece = Clause(task.task, task.tokens[start:end], joints)
        continues = bool(spans) and not joints & {"THEN", "END"}
        if piece.terms <= IDLE and not (continues and task.term(start - 2) == "SAYING"):
            continue
        runs_on = following and not following[2] & {"THEN", "END"}
        # In Chinese, the names come before the word that asks: 北京和上海的天气.
        leads = runs_on and (not continues or (following[2] == {"AND"} and is_chinese(piece.text)))
        states = following and (piece.term(0) == "I_AM" or piece.tokens[0].text.lower() == "my")
        stands = not states and (asks(piece) or _is_own(piece, bool(leads)))
        if piece.term(0) == "IF" and not joints and spans and not waiting:
            # "Do A if B" is "If B, do A".
            spans[-1:] = [(start, end, spans[-1][2]), (*spans[-1][:2], {"COMMA"})]
            continue
        joins = not (stands or leads or states) and (continues or not following)
        if spans and (waiting or joins):
            start, _, joints = spans.pop()
        spans.append((start, end, joints))
        waiting = not (stands or (joins and not waiting))
    if waiting and len(spans) > 1:
        spans[-2:] = [(spans[-2][0], spans[-1][1], spans[-2][2])]
    return [Clause(task.task, task.tokens[start:end], joints) for start, end, joints in spans]


def _pieces(task: Clause) -> Iterator[tuple[int, int, Set[str]]]:
    """The stretches between connectives. Brackets are not cut, nor is "one hundred and five"."""
    start, depth, joints = 0, 0, {"END"}
    for i, token in enumerate(task.tokens):
        if token.term == "IF" and re.match(_SUPPOSED, task[i + 1 : i + 4].text):
            token = task.tokens[i] = token._replace(term="PLEASE")
        depth = max(0, depth + (token.text in ("(", "[")) - (token.text in (")", "]")))
        is_inside = depth or token.text == "between" or task[i - 1 : i].text == "hundred"
        parts = token.term in _JOINTS and not (is_inside or task.extends_sum(i + 1))
        opens = token.term in ("IF", "ELSE") and task.term(i - 1) != "ELSE" and not depth
        if start < i and (parts or opens):
            yield start, i, joints
            start, joints = i, set()
        if parts:
            start, joints = i + 1, joints | {token.term}
    if start < len(task.tokens):
        yield start, len(task.tokens), joints


def _is_own(piece: Clause, leads: bool) -> bool:
    """Whether a piece that names no tool is a clause all the same, or repeats the last one."""
    is_again = "AGAIN" in piece.terms or piece.tokens[-1].text == "呢"
    follows = piece.joints >= {"AND", "END"} or ("THEN" in piece.joints and piece.tokens[1:])
    if piece.term(0) in ("IF", "ELSE") or ((is_again or follows) and not leads):
        return True
    is_unknown = any(token.kind == "word" and token.term.islower() for token in piece.tokens[1:])
    return is_unknown and is_request(Clause(piece.task, piece.tokens))

"""Which tool a clause asks for, and which of its arguments come from the clauses before."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Any

from course_lib.conversation import Json
from course_lib.mock.planner.clauses import Clause
from course_lib.mock.planner.readings import Reading, fed_by, fit, is_named
from course_lib.mock.planner.results import Call, literal
from course_lib.mock.planner.tokens import tokenize
from course_lib.mock.planner.toolbox import Parameter, ToolInfo, Tools
from course_lib.mock.planner.words import GENERIC, REFERENCES

Groups = list[list[Call]]
MAX_CHAIN = 3
# How far back a value lies that the last result may happen to hold, and one that nothing gives.
_UNSURE, _LACKING = 1000, 2000
_CALL = r"(?is)(?:(?:please|now|call|run|use|请|调用)\s*)*?([\w.-]+) ?[(（](.*)[)）](?: please)?"


@dataclass
class Declined(Exception):
    """A clause has no reading, or several. `reason` is the key of a phrase about `words`."""

    reason: str
    words: list[str]
    tool: ToolInfo | None = None


def written_call(clause: Clause, tools: Tools) -> tuple[ToolInfo, Json] | None:
    """`tool(argument=value)` is called as written, even where that does not fit the schema."""
    match = re.fullmatch(_CALL, clause.text) if "PLEASE" in clause.terms else None
    if not match or not (tool := next((tool for tool in tools if tool.name == match[1]), None)):
        return None
    arguments: Json = {}
    depth, start, text, positions = 0, 0, f"{match[2]},", (slot.name for slot in tool.parameters)
    for token in (token for token in tokenize(text) if token.kind == "word" and depth >= 0):
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if token.text == "," and not depth and (part := text[start : token.start].strip()):
            named = re.fullmatch(r"(?s)([\w.$-]+)\s*[=＝](?!=)\s*(.*)", part)
            if name := named[1] if named else next(positions, ""):
                value = re.sub("^[“‘]|[”’]$", '"', named[2] if named else part)
                arguments[name], start = literal(value), token.end
    return None if text[start:].strip(", ") else (tool, arguments)


def best_reading(clause: Clause, tools: Tools, groups: Groups) -> Reading:
    """The best named tool, with the nearest values and the fewest tools to feed it."""
    chains: list[Tools] = [(tool,) for tool in tools if is_named(tool, clause.terms)]
    ranked: list[tuple[tuple[float, ...], Reading]] = []
    readings: list[Reading] = []
    for _ in range(MAX_CHAIN):
        readings += (new := [Reading(clause, chain, tools) for chain in chains[:50]])
        for reading in (one for one in new if one.asks and not one.unread):
            chain, feeds = reading.chain, reading.terms.union(*(p.terms for p in reading.fed))
            distance = _borrow(reading, groups)
            rank = fit(chain[-1], reading.terms), -distance, -len(chain), fit(chain[0], feeds)
            ranked.append((rank, reading))
        ranked.sort(key=lambda one: one[0], reverse=True)
        if ranked and not ranked[0][0][1]:
            break
        longer = product((tool for tool in tools if not tool.verbs), chains[:50])
        chains = [(g, *c) for g, c in longer if g not in c and fed_by(g, c[0], clause.terms)]
    if not ranked:
        nearest = min(readings, key=lambda reading: len(reading.unread), default=None)
        if nearest and nearest.unread:
            raise Declined("unread", nearest.unread, nearest.chain[-1])
        raise Declined("no_tool", [clause.text])
    (best, reading), *others = ranked
    if others and others[0][0] == best:
        raise Declined("ambiguous", [tool.name for tool in (*reading.chain, *others[0][1].chain)])
    if sum(len(values) > 1 for values in reading.arguments.values()) > 1:  # Which goes with which?
        raise Declined("unread", [clause.text], reading.chain[-1])
    if lacking := [p for p in reading.slots if p.required and p not in reading.arguments]:
        raise Declined("lacking", [slot.name for slot in lacking], reading.slots[lacking[0]])
    return reading


def _borrow(reading: Reading, groups: Groups) -> int:
    """Fills what the clause leaves out, and says how many clauses back the furthest value lies."""
    distance = 0
    for slot, tool in reading.slots.items():
        if slot.required and slot not in reading.arguments:
            values, back = _earlier(reading, slot, groups)
            if values and not (tool.verbs and len(values) > 1 and "THEM" not in reading.terms):
                reading.arguments[slot] = [values] if slot.is_list and len(values) < 2 else values
            distance = max(distance, back if slot in reading.arguments else _LACKING)
    return distance


def _earlier(reading: Reading, slot: Parameter, groups: Groups) -> tuple[list[Any], int]:
    """A value from the nearest clause that gave one of this name, or took one."""
    tool, terms = reading.slots[slot], reading.terms
    refers, meaning = terms & REFERENCES, slot.meaning
    has_twin = sum(other.terms == slot.terms for other in tool.parameters) > 1
    if not groups or has_twin or (tool.verbs and not refers and not meaning & terms):
        return [], 0
    for back, group in enumerate(reversed(groups)):
        if group[0].tool.feeds(slot, is_asked=True) or (refers and meaning & group[0].topics):
            return [step.value(slot) for step in group], back
        for taken in group[0].tool.parameters if meaning and "RESULT" not in refers else ():
            if taken.meaning == meaning:
                values = [step.arguments.get(taken.name, step.absent(slot.name)) for step in group]
                # Is "it" the text that went in, or the one that came out?
                return [] if slot.kind == "text" else values, back
    is_sure = bool(refers - {"THERE"}) and (slot.kind == "text" or meaning <= GENERIC)
    values = [step.value(slot, is_sure) for step in groups[-1]]
    return values if is_sure or slot.kind not in ("text", "query") else [], _UNSURE

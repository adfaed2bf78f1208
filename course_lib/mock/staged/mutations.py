"""Small edits to a function's text, sorted by the kind of bug that each would fix."""

import builtins
import difflib
import io
import keyword
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterator

_SWAPS = {
    "boundary": {"<": "<=", "<=": "<", ">": ">=", ">=": ">"},
    "opposite": {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "!=", "!=": "=="}
    | {"min": "max", "max": "min", "and": "or", "or": "and", "any": "all", "all": "any"},
    "operator": {"+": "-", "-": "+", "*": "+", "/": "//", "//": "/", "+=": "-=", "-=": "+="},
}
_RANGE = re.compile(r"\brange\((?:[^(),]+, )?(?:[^(),]|\([^()]*\))+")
_LAST_LINE = re.compile(r"^( +)(?!return\b)(\S.*)\Z", re.MULTILINE)


def mutations(code: str) -> dict[str, list[str]]:
    """For each kind of bug, the versions of `code` that differ from it in one place."""
    by_kind = defaultdict(list)
    for kind, start, end, new in _edits(code):
        by_kind[kind].append(code[:start] + new + code[end:])
    return by_kind


def _edits(code: str) -> Iterator[tuple[str, int, int, str]]:
    tokens = list(_tokens(code))
    words = [word for word, _ in tokens]
    names = [word for word in words if word.isidentifier() and not keyword.iskeyword(word)]
    for word, start in tokens:
        end = start + len(word)
        for kind, swaps in _SWAPS.items():
            if word in swaps:
                yield kind, start, end, swaps[word]
        if word.isdecimal() and len(word) < 20:
            yield from (("number", start, end, str(int(word) + by)) for by in (-1, 1))
        if names.count(word) == 1 and not hasattr(builtins, word):
            for close in difflib.get_close_matches(word, sorted(set(names) - {word}), n=1):
                yield "name", start, end, close
    for call in _RANGE.finditer(code):
        yield from (("range", call.end(), call.end(), more) for more in (" + 1", " - 1"))
    if last := _LAST_LINE.search(code):
        yield "return", last.end(1), last.end(1), "return "


def _tokens(code: str) -> Iterator[tuple[str, int]]:
    """Each token and its offset, as far as the code can be read."""
    line_starts = [0, *(newline.end() for newline in re.finditer("\n", code))]
    try:
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            if token.type in (tokenize.NAME, tokenize.NUMBER, tokenize.OP):
                yield token.string, line_starts[token.start[0] - 1] + token.start[1]
    except (tokenize.TokenError, SyntaxError):
        return

"""How the class did on each exercise, and what went wrong most often."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from course_lib.exercises.checking import Verdict

# Each check draws fresh values: quoted text, structures, numbers, ids and cities.
_VALUE = re.compile(
    r"""(?<!\w)'[^']*'?|"[^"]*"?|\[.*\]|\{.*\}|\S*\d[^\s.]*(?:\.\d+)?|(?<=[a-z,] )[A-Z][a-z]+\b"""
)


@dataclass(frozen=True)
class Tally:
    statuses: Counter[str]
    diagnoses: list[tuple[int, str]]  # how many learners, and what one of them was told


def tally(verdicts: Iterable[Verdict]) -> Tally:
    """`verdicts` are on one exercise, one for each learner."""
    statuses, kinds = Counter[str](), defaultdict(list)
    for verdict in verdicts:
        statuses[verdict.status] += 1
        if verdict.status == "failed":
            line = verdict.diagnosis.partition("\n")[0][:300]
            kinds[_kind(line)].append(line)
    commonest = sorted(kinds.values(), key=len, reverse=True)
    return Tally(statuses, [(len(lines), lines[0]) for lines in commonest])


def _kind(diagnosis: str) -> str:
    """The words of its first sentence, less the values."""
    sentence = re.split(r"\.\s", _VALUE.sub("", diagnosis), maxsplit=1)[0]
    return " ".join(re.findall(r"\w+", sentence))

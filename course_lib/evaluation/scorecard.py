"""An agent's results on the failure suite, alone or beside those of others."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from course_lib.evaluation.scenarios import SCENARIOS
from course_lib.tables import as_html, as_text
from course_lib.trace import Trace
from course_lib.trace.wording import one_line


@dataclass(frozen=True)
class ScenarioAttempt:
    """One scenario. `reason` says why it was missed, and is empty where it was passed."""

    scenario: str
    reason: str
    trace: Trace = field(repr=False, compare=False)
    returned: object = field(default=None, repr=False, compare=False)
    error: BaseException | None = field(default=None, repr=False, compare=False)

    @property
    def passed(self) -> bool:
        return not self.reason


@dataclass(frozen=True, repr=False)
class Scorecard:
    """`card["rate_limit"]` is the attempt at that scenario. A scorecard displays itself."""

    attempts: tuple[ScenarioAttempt, ...]

    @property
    def misses(self) -> tuple[ScenarioAttempt, ...]:
        return tuple(attempt for attempt in self.attempts if not attempt.passed)

    @property
    def passed(self) -> int:
        return self.total - len(self.misses)

    @property
    def total(self) -> int:
        return len(self.attempts)

    def __getitem__(self, scenario: str) -> ScenarioAttempt:
        by_name = {attempt.scenario: attempt for attempt in self.attempts}
        if scenario not in by_name:
            raise KeyError(f"This card has {', '.join(by_name)}; not {scenario!r:.60}.")
        return by_name[scenario]

    def __repr__(self) -> str:
        rows = [[attempt.scenario, _verdict(attempt)] for attempt in self.attempts]
        return as_text([*rows, ["Passed", _score(self)]])

    def _repr_html_(self) -> str:
        rows = [[a.scenario, SCENARIOS[a.scenario], _verdict(a)] for a in self.attempts]
        return as_html(["Scenario", "What happens", "Result"], rows, ["Passed", "", _score(self)])


@dataclass(frozen=True, repr=False)
class SideBySide:
    cards: Mapping[str, Scorecard]
    misses_only: bool

    def __repr__(self) -> str:
        head, rows, foot = self._table()
        marks = [[row[0], *(cell.partition(":")[0] for cell in row[1:])] for row in rows]
        reasons = [
            f"{name}, {miss.scenario}: {one_line(miss.reason, 200)}"
            for name, card in zip(head[1:], self.cards.values(), strict=True)
            for miss in card.misses
        ]
        return "\n".join([as_text([head, *marks, foot]), "", *reasons]).rstrip()

    def _repr_html_(self) -> str:
        return as_html(*self._table())

    def _table(self) -> tuple[list[str], list[list[str]], list[str]]:
        cards = self.cards.values()
        rows = [
            [attempts[0].scenario, *map(_verdict, attempts)]
            for attempts in zip(*(card.attempts for card in cards), strict=True)
            if not (self.misses_only and all(attempt.passed for attempt in attempts))
        ]
        names = [one_line(str(name), 60) for name in self.cards]
        return ["Scenario", *names], rows, ["Passed", *map(_score, cards)]


def side_by_side(cards: Mapping[str, Scorecard], *, misses_only: bool = False) -> SideBySide:
    """One table with a column for each named scorecard, and a row for each scenario.

    `misses_only` leaves out the scenarios that all of them passed.
    """
    named = cards.values() if isinstance(cards, Mapping) else ()
    if not named or not all(isinstance(card, Scorecard) for card in named):
        raise TypeError('Name each scorecard, as in side_by_side({"mine": failure_suite(loop)}).')
    if len({tuple(attempt.scenario for attempt in card.attempts) for card in named}) > 1:
        raise ValueError("These scorecards cover different scenarios. Give each the same `only`.")
    return SideBySide(dict(cards), misses_only)


def _verdict(attempt: ScenarioAttempt) -> str:
    return "pass" if attempt.passed else f"MISS: {one_line(attempt.reason, 200)}"


def _score(card: Scorecard) -> str:
    return f"{card.passed} of {card.total}"

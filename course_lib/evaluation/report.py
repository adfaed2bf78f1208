"""The scores of one run, alone or beside those of others."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from course_lib.evaluation.metrics import Score, score
from course_lib.evaluation.outcome import EXCEPTION, QuestionOutcome
from course_lib.evaluation.results_file import Header, read_results
from course_lib.tables import as_html, as_text, escape
from course_lib.text_file import FilePath
from course_lib.trace.wording import count, one_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = ("Method", "Scored", "Exact match", "F1", "Steps", "Tokens", "Stops")


@dataclass(frozen=True, repr=False)
class Report:
    """`ended` says why the run ended early, if it did. A report displays itself."""

    _header: Header
    outcomes: tuple[QuestionOutcome, ...]
    ended: str = ""

    @classmethod
    def load(cls, path: FilePath) -> "Report":
        """Read a results file, finished or not. It needs no model and no questions."""
        header, outcomes = read_results(path)
        return cls(header, tuple(outcomes.values()))

    @property
    def method(self) -> str:
        return self._header.method

    @property
    def model(self) -> str:
        return self._header.model

    @property
    def total(self) -> int:
        return self._header.question_count

    @property
    def scored(self) -> tuple[QuestionOutcome, ...]:
        return tuple(outcome for outcome in self.outcomes if outcome.scored)

    @property
    def misses(self) -> tuple[QuestionOutcome, ...]:
        return tuple(outcome for outcome in self.scored if not outcome.exact_match)

    @property
    def exact_match(self) -> Score:
        return score([outcome.exact_match for outcome in self.scored])

    @property
    def f1(self) -> Score:
        return score([outcome.f1 for outcome in self.scored])

    @property
    def steps(self) -> float:
        """The mean for a scored question, as `tokens` is."""
        return _mean([outcome.steps for outcome in self.scored])

    @property
    def tokens(self) -> float:
        return _mean([outcome.input_tokens + outcome.output_tokens for outcome in self.scored])

    @property
    def stops(self) -> dict[str, int]:
        return dict(sorted(Counter(outcome.stop for outcome in self.outcomes).items()))

    def __repr__(self) -> str:
        return repr(compare([self]))

    def _repr_html_(self) -> str:
        return compare([self])._repr_html_()


@dataclass(frozen=True, repr=False)
class Comparison:
    reports: tuple[Report, ...]

    def plot(self) -> "Figure":
        """The scores with their intervals, beside what they cost."""
        from course_lib.evaluation.plot import draw

        reports = self.reports
        scores = {"exact match": [r.exact_match for r in reports], "F1": [r.f1 for r in reports]}
        return draw(self._labels(), scores, [r.tokens for r in reports], self._models())

    def __repr__(self) -> str:
        return "\n".join([as_text([_COLUMNS, *self._rows()]), *self._notes()])

    def _repr_html_(self) -> str:
        notes = "<br>".join(map(escape, self._notes()))
        return f'{as_html(_COLUMNS, self._rows())}<p class="mathjax_ignore">{notes}</p>'

    def _labels(self) -> list[str]:
        several = len({report.model for report in self.reports}) > 1
        labels = (f"{r.method} on {r.model}" if several else r.method for r in self.reports)
        return [one_line(label, 60) for label in labels]

    def _models(self) -> str:
        models = dict.fromkeys(report.model for report in self.reports)
        mock = any(model.startswith("mock:") for model in models)
        warning = " A mock's scores say nothing about real models." if mock else ""
        return f"Model: {one_line(', '.join(models), 120)}.{warning}"

    def _rows(self) -> list[list[str]]:
        return list(map(_row, self._labels(), self.reports))

    def _notes(self) -> list[str]:
        notes = ["95% intervals in brackets. Steps and tokens are per question; ~ is an estimate."]
        for label, report in zip(self._labels(), self.reports, strict=True):
            if left := report.total - len(report.scored):
                errors = (outcome.detail for outcome in report.outcomes if not outcome.scored)
                why = one_line(report.ended or next(errors, ""), 400)
                notes.append(f"{label}: {count(left, 'question')} not scored. {why}".strip())
            if crashes := [o.detail for o in report.outcomes if o.stop == EXCEPTION]:
                notes.append(f"{label}: the first exception was {one_line(crashes[0], 200)}")
        return [*notes, self._models()]


def compare(reports: Iterable[Report]) -> Comparison:
    """One table with a row for each report. Its `plot()` draws them."""
    listed = tuple(reports) if isinstance(reports, Iterable) else ()
    if not listed or not all(isinstance(report, Report) for report in listed):
        raise TypeError("`reports` is a list of what evaluate() gives, with one or more in it.")
    if len({report._header.question_set for report in listed}) > 1:
        raise ValueError(
            "These reports are on different questions, so their scores do not compare."
        )
    return Comparison(listed)


def _row(label: str, report: Report) -> list[str]:
    roughly = "~" if any(outcome.estimated for outcome in report.scored) else ""
    return [
        label,
        f"{len(report.scored)} of {report.total}",
        repr(report.exact_match),
        repr(report.f1),
        f"{report.steps:.1f}",
        f"{roughly}{report.tokens:,.0f}",
        ", ".join(f"{times} {stop}" for stop, times in report.stops.items()),
    ]


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0

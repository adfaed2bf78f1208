"""Results as JSON Lines: a header that says what was run, then an outcome on each line.

Outcomes are only ever appended, so a kill can damage nothing but the last.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from course_lib.conversation import Json
from course_lib.evaluation.fingerprint import details, differing, fingerprint
from course_lib.evaluation.json_file import BrokenJson, read_values
from course_lib.evaluation.outcome import STOPS, QuestionOutcome
from course_lib.evaluation.questions import Question
from course_lib.saving import hide_keys, replace_file
from course_lib.text_file import FilePath, read_text

FORMAT = "agent-loop-results"
VERSION = 1
_MAX_COUNT = 10**15
_MOST_UNCHANGED = 300


@dataclass(frozen=True)
class Header:
    """All that must be the same for two outcomes to belong together."""

    method: str
    method_source: str  # "a function", or the built-in method where `method` is not its name
    model: str
    question_count: int
    question_set: str  # a digest
    max_steps: int
    max_output_tokens: int
    # A digest of each part of the agent, the faults and the mock. Release 0.1.0 wrote none.
    setup: Mapping[str, str] | None = field(default=None, compare=False)
    # Parts that the run itself changes, such as a counter or a cache. They are no settings.
    state: tuple[str, ...] = field(default=(), compare=False)
    # The values inside those parts that no run has changed, and that may be settings after all.
    unchanged: Mapping[str, str] = field(default_factory=dict, compare=False)


_Stored = TypeVar("_Stored", Header, QuestionOutcome)
_TYPE_NAMES: dict[object, str] = {str: "a string", int: "a whole number", bool: "true or false"}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode("ascii")).hexdigest()[:16]


def digest_questions(questions: Iterable[Question]) -> str:
    """The same for the same questions, in any order and from any shape of file."""
    return digest(
        sorted(digest([q.id, q.text, q.answer, sorted(q.passages.items())]) for q in questions)
    )


def read_results(path: FilePath) -> tuple[Header, dict[str, QuestionOutcome]]:
    """Of two lines for one question, the later counts. Half a line at the end is dropped."""
    header, outcomes = None, {}
    try:
        for line, record in read_values(path):
            try:
                if header is None:
                    header = _header(record)
                elif isinstance(record, dict) and "format" in record:  # files that were joined
                    if _difference(header, _header(record)):
                        raise ValueError("results of another run start here. Keep them apart.")
                else:
                    outcome = _outcome(record)
                    outcomes[outcome.id] = outcome
            except ValueError as error:
                raise ValueError(f"{path}, line {line}: {error}") from None
    except BrokenJson as error:
        if header is None:
            raise ValueError(f"{error} This is no results file. Name another.") from None
        if "\n" in error.unread:  # a line that was finished, so no kill broke it
            raise ValueError(
                f"{error} Delete that line to have its question asked again."
            ) from None
    if header is None:
        raise ValueError(f"{path} is empty. evaluate(..., results=path) writes results.")
    if len(outcomes) > header.question_count:
        raise ValueError(f"{path} holds more outcomes than its first line has questions.")
    return header, outcomes


def output_limit_in(path: FilePath) -> int | None:
    with suppress(OSError, ValueError):  # `open_results` says what is wrong with it
        return read_results(path)[0].max_output_tokens
    return None


@contextmanager
def open_results(
    path: FilePath, header: Header, setup: Mapping[str, object]
) -> Iterator[tuple[dict[str, QuestionOutcome], Callable[[QuestionOutcome], None]]]:
    """Gives the outcomes so far, and a function that adds one. No other run can open the file."""
    file = Path(path).expanduser().resolve()
    with _locked(file):
        before, values = fingerprint(setup), details(setup)
        header, outcomes = _resumed(file, replace(header, setup=before, unchanged=values))
        _write(file, header, outcomes.values())  # in UTF-8, and ending in a whole line
        try:
            yield dict(outcomes), lambda outcome: _append(file, outcome)
        finally:
            changed = differing(before, fingerprint(setup), but=header.state)
            if changed or header.state:
                header = _with_state(header, changed, values, details(setup))
                _write(file, header, read_results(file)[1].values())


def _with_state(
    header: Header, changed: list[str], before: Mapping[str, str], after: Mapping[str, str]
) -> Header:
    known = {key: value for key, value in before.items() if _part_of(key) in changed}
    known |= header.unchanged
    kept = sorted((key for key in known if before.get(key) == after.get(key)), key=len)
    unchanged = {key: known[key] for key in kept[:_MOST_UNCHANGED]}
    return replace(header, state=(*header.state, *changed), unchanged=unchanged)


def _part_of(detail: str) -> str:
    return detail.rpartition("#")[0]


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    # The system lets go of the lock when a process is killed.
    lock = FileLock(file.with_name(f".{file.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise ValueError(
            f"Another evaluation is writing to {file}. Wait for it, or name another file."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # filelock notices a file that was deleted under it
            Path(lock.lock_file).unlink()
        lock.release()


def _resumed(file: Path, wanted: Header) -> tuple[Header, dict[str, QuestionOutcome]]:
    if not (file.exists() and read_text(file).strip()):
        return replace(wanted, unchanged={}), {}
    found, outcomes = read_results(file)
    if difference := _difference(found, wanted):
        raise ValueError(
            f"{file} holds results for {difference}. Name another file, or delete this one."
        )
    return replace(wanted, state=found.state, unchanged=found.unchanged), outcomes


def _difference(found: Header, wanted: Header) -> str:
    ours = _record(wanted)
    for name, value in _record(found).items():
        if value != ours[name]:
            return {
                "method_source": f"other code for {wanted.method!r}"
                + ("" if found.setup else ", as far as a file of release 0.1.0 can tell"),
                "question_count": f"another question set, of {value} and not {ours[name]}",
                "question_set": "another question set",
            }.get(name, f"{name} {value!r}, not {ours[name]!r}")
    if found.setup is None or wanted.setup is None:
        return ""
    parts = differing(found.setup, wanted.setup, but=found.state + wanted.state)
    # A part that only one of them has follows from another that differs.
    parts = [part for part in parts if part in found.setup and part in wanted.setup] or parts
    shared = found.unchanged.keys() & wanted.unchanged.keys()
    parts += {_part_of(key) for key in shared if found.unchanged[key] != wanted.unchanged[key]}
    return f"another set-up. What differs: {', '.join(sorted(parts)[:5])}" if parts else ""


def _write(file: Path, header: Header, outcomes: Iterable[QuestionOutcome]) -> None:
    opening = {"format": FORMAT, "version": VERSION, **_record(header)}
    opening |= {"setup": header.setup, "state": header.state, "unchanged": header.unchanged}
    replace_file(file, map(_line, [opening, *map(_record, outcomes)]))


def _append(file: Path, outcome: QuestionOutcome) -> None:
    with file.open("a", encoding="ascii", newline="\n") as opened:
        opened.write(_line(_record(outcome)))
        opened.flush()
        os.fsync(opened.fileno())


def _line(record: Json) -> str:
    return hide_keys(json.dumps(record)) + "\n"  # in ASCII, so no kill can cut a character in two


def _header(record: Any) -> Header:
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ValueError(f'this is no results file, which starts with {{"format": "{FORMAT}".')
    if type(version := record.get("version")) is not int:
        raise ValueError('"version" must be there, and be a whole number.')
    if version != VERSION:
        raise ValueError(
            f"these results have format version {version!r:.20}, and this copy of the course reads"
            f" version {VERSION}. Update the course to open them."
        )
    match record.get("setup"), record.get("state", []), record.get("unchanged", {}):
        case None | dict() as setup, list(state), dict(same) if set(map(type, state)) <= {str}:
            return replace(_build(Header, record), setup=setup, state=tuple(state), unchanged=same)
    raise ValueError('"setup" and "unchanged" must be objects, and "state" a list of strings.')


def _outcome(record: Any) -> QuestionOutcome:
    outcome = _build(QuestionOutcome, record)
    if outcome.stop not in STOPS:  # it would be scored as a wrong answer
        raise ValueError(f'"stop" is one of {", ".join(STOPS)}; not {outcome.stop!r:.40}.')
    return outcome


def _stored_fields(kind: type[_Stored]) -> dict[str, object]:
    return {each.name: each.type for each in fields(kind) if each.type in _TYPE_NAMES}


def _record(value: _Stored) -> Json:
    return {name: getattr(value, name) for name in _stored_fields(type(value))}


def _build(kind: type[_Stored], record: Any) -> _Stored:
    if not isinstance(record, dict):
        raise ValueError("each line is one JSON object, and this is not.")
    stored = _stored_fields(kind)
    for name, wanted in stored.items():
        if type(record.get(name)) is not wanted:
            raise ValueError(f'"{name}" must be there, and be {_TYPE_NAMES[wanted]}.')
        if wanted is int and not 0 <= record[name] <= _MAX_COUNT:
            raise ValueError(f'"{name}" is a count, and cannot be {record[name]!r:.40}.')
    return kind(**{name: record[name] for name in stored})

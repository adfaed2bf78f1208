"""How far a learner is. `check` saves a line for an exercise's first failure and first pass."""

import json
import os
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from course_lib.copies import learner_folder, originals_folder, stale_notice
from course_lib.exercises.catalogue import by_chapter
from course_lib.saving import replace_file
from course_lib.text_file import read_text

NAME = "progress.jsonl"
VERSION = 1
_WORDS = {"passed": "passed", "failed": "tried", None: "open"}


def notebook_folder() -> Path:
    """Where the kernel started, which is beside its notebook, or where a script is run."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return learner_folder(Path(getattr(shell, "starting_dir", None) or Path.cwd()))


def read(folder: Path) -> tuple[dict[str, str], list[int]]:
    """Each attempted exercise's status, and the damaged lines. Raises OSError or ValueError."""
    statuses, damaged = dict[str, str](), []
    path = folder / NAME
    text = read_text(path, max_megabytes=10, errors="replace") if path.exists() else ""
    for number, line in enumerate(text.split("\n"), 1):
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            entry = None
        match entry:
            case {"version": int(version)} if version > VERSION:
                raise ValueError(f"{path} is from a newer release. Update the course.")
            case {"exercise": str(name), "status": "passed" | "failed" as status}:
                if statuses.get(name) != "passed":
                    statuses[name] = status
            case _ if line.strip():
                damaged.append(number)
    return statuses, damaged


def record(name: str, status: str) -> None:
    """A verdict is worth having without its record, so a failure here is only reported."""
    if status == "not attempted" or os.environ.get("COURSE_PROGRESS") == "off":
        return
    try:
        folder = notebook_folder()
        statuses, _ = read(folder)
        if statuses.get(name) not in (status, "passed"):
            _append(folder / NAME, {"version": VERSION, "exercise": name, "status": status})
    except (OSError, ValueError) as error:
        print(f"Your progress was not saved: {error}", file=sys.stderr)


def _append(path: Path, entry: dict[str, object]) -> None:
    from filelock import FileLock

    path.parent.mkdir(exist_ok=True)
    # Another kernel may be doing the same.
    with FileLock(path.with_name(f".{NAME}.lock"), timeout=10):
        before = read_text(path, errors="replace") if path.exists() else ""
        lines = [*filter(str.strip, before.split("\n")), json.dumps(entry)]
        replace_file(path, (f"{line}\n" for line in lines))


def progress() -> None:
    """Print the exercises that are passed, tried and open, by chapter, and what comes next."""
    print("\n".join(report(notebook_folder(), originals_folder())))


def report(folder: Path, originals: Path) -> Iterator[str]:
    statuses, damaged = read(folder)
    files = {path.name[:2]: path for path in originals.glob("[0-9][0-9]_*.ipynb")}
    state: dict[tuple[str, str], str] = {}
    for number, chapter in by_chapter().items():
        own = {exercise.name: _WORDS[statuses.get(exercise.name)] for exercise in chapter}
        state |= {(number, name): word for name, word in own.items()}
        title = files[number].stem if number in files else f"Chapter {number}"
        yield f"{title}: {list(own.values()).count('passed')} of {len(own)}"
        for word in _WORDS.values():
            if names := ", ".join(name for name in own if own[name] == word):
                line = f"  {word + ':':8}{names}"
                yield textwrap.fill(line, 100, subsequent_indent=" " * 10, break_on_hyphens=False)
    left = [key for key, word in state.items() if word != "passed"]
    yield f"\nPassed {len(state) - len(left)} of {len(state)}, in {folder}."
    if left:
        # Whoever has skipped a chapter is not sent back to it before the end.
        reached = max((number for (number, _), word in state.items() if word != "open"), default="")
        number, name = next((key for key in left if key[0] >= reached), left[0])
        yield f"Next: {name}, in {files[number].name if number in files else f'chapter {number}'}."
    if damaged:
        yield (
            f"\nLines of {folder / NAME} that cannot be read: {len(damaged)}, from line "
            f"{damaged[0]}. Delete them, and run again any check whose pass is missing."
        )
    if notice := stale_notice(folder, originals):
        yield f"\n{notice}"

import gc
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from course_lib.langchain import Event, Recorder, read_events
from course_lib.langchain.store import Store

VERSION_1 = Path(__file__).with_name("version-1.sql").read_text(encoding="utf-8")
EVENT = Event("2026-01-01T00:00:00.000+00:00", "a", "a", None, "tool", "start", "new", "")
both_ways_in = pytest.mark.parametrize("use", [Recorder, read_events])


def execute(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def test_a_version_1_file_opens_for_good(path):
    """Never edit the fixture: a later version must still read it and add to it."""
    execute(path, VERSION_1)
    Store(path).add(EVENT)
    *old, new = read_events(path)
    assert new == EVENT and len(old) == 8
    assert {event.parent_id for event in old} == {None, old[0].run_id}
    assert (old[4].kind, old[4].phase, old[4].text) == ("tool", "end", "北京: 22°C, sunny")
    assert old[2].input_tokens > old[2].output_tokens > 0 and old[2].seconds > 0


@both_ways_in
@pytest.mark.parametrize(
    ("script", "words"),
    [
        (VERSION_1 + "UPDATE recorder_format SET version = 2;", "version 2.*Update the course"),
        (VERSION_1 + "UPDATE recorder_format SET version = 'x';", "not a Recorder's"),
        (VERSION_1 + "DROP TABLE events;", "damaged"),
        ("CREATE TABLE events (day, title); PRAGMA user_version = 1;", "not a Recorder's"),
    ],
    ids=["newer", "no number", "no events", "foreign"],
)
def test_another_database_is_refused_and_left_alone(path, use, script, words):
    execute(path, script)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=words):
        use(path)
    assert path.read_bytes() == before


@both_ways_in
@pytest.mark.parametrize("content", [b"x", b"notes\n", b'{"version": 1}\n' * 500], ids=len)
def test_a_file_that_is_no_database_is_refused_and_left_alone(path, use, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a Recorder's file"):
        use(path)
    assert path.read_bytes() == content


@both_ways_in
def test_a_file_that_was_cut_short_is_called_damaged(path, use):
    execute(path, VERSION_1)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ValueError, match="damaged"):
        use(path)


@both_ways_in
def test_a_folder_or_a_missing_folder_is_named(tmp_path, use):
    for place in (tmp_path, tmp_path / "missing" / "runs.db"):
        with pytest.raises(OSError, match=place.name):
            use(place)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["", ":memory:"])
def test_a_database_that_would_vanish_is_refused(name):
    with pytest.raises(ValueError, match="need a file"):
        Recorder(name)


def test_an_empty_file_has_no_events_yet(path):
    path.touch()
    assert read_events(path) == []
    Store(path).add(EVENT)
    assert read_events(path) == [EVENT]


def test_a_query_left_half_read_does_not_block_a_run(path):
    execute(path, VERSION_1)
    store = Store(path)
    with closing(sqlite3.connect(path)) as db:
        rows = db.execute("SELECT * FROM events")
        next(rows)
        store.add(EVENT)
    assert read_events(path)[-1] == EVENT


@pytest.mark.parametrize("more", [True, False], ids=["with the next", "at the end"])
def test_an_event_that_meets_a_lock_is_written_later(path, monkeypatch, more):
    monkeypatch.setattr("course_lib.langchain.store.LOCK_WAIT_SECONDS", 0.01)
    store = Store(path)
    with closing(sqlite3.connect(path)) as db, pytest.raises(OSError, match="locked"):
        db.execute("BEGIN IMMEDIATE")
        store.add(EVENT)
    if more:
        store.add(EVENT)
    else:
        del store
        gc.collect()
    assert read_events(path) == [EVENT] * (1 + more)


def test_a_change_of_folder_does_not_move_the_file_and_nothing_stays_open(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = Store("runs.db")
    monkeypatch.chdir(tmp_path.parent)
    store.add(EVENT)
    assert [file.name for file in tmp_path.iterdir()] == ["runs.db"]
    assert read_events(tmp_path / "runs.db") == [EVENT]

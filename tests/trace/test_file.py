import json
import os
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course_lib.conversation import Message, Reply, Request, ToolCall, Usage
from course_lib.trace import Exchange, Trace, file
from course_lib.trace.file import expand, shorten
from course_lib.trace.record import add_exchange

SAMPLE = Path(__file__).with_name("version-1.jsonl")  # never regenerate it
TEXT = SAMPLE.read_text(encoding="utf-8")


@pytest.fixture
def path(tmp_path):
    return tmp_path / os.fsdecode("我的 runs".encode()) / "run.jsonl"


def everything(trace):
    """Unlike ==, this sees the provider's own fields, and tells 1 from True."""
    return repr([asdict(exchange) for exchange in trace])


def load(path, data):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return Trace.load(path)


def test_a_version_1_file_opens_for_good():
    trace = Trace.load(SAMPLE)
    assert [exchange.protocol for exchange in trace[::2]] == [
        "anthropic",
        "chat",
        "responses",
        "chat",
        "chat",
    ]
    assert trace.usage == Usage(80, 16)
    assert trace.calls[1] == ToolCall("look", {"page": 1}, "call_2")
    assert trace[1].request.messages[2].text == "0: 北京 25°C"
    assert trace[1].request.messages[1].native.parts[0]["type"] == "tool_use"
    assert len(trace[5].raw_request["input"]) == 3
    assert trace[7].request.messages[0].text == "Think, then act. " * 6 + "Look.\nObservation: 4"
    assert (trace[8].request, trace[8].status, trace[8].faults) == (None, 429, ("rate_limit",))


@pytest.mark.parametrize("protocol", ["anthropic", "chat", "responses"])
def test_nothing_is_lost(run_of, path, protocol):
    trace = run_of(3, protocol, result="北京\u2028\x85\r\n\x00\ud800")
    run_of(2, protocol, task="Another", trace=trace)
    add_exchange(
        trace, Exchange(protocol, None, status=400, error="Bad", error_kind="invalid_request")
    )
    broken = Reply("a", [ToolCall("f", '{"a')], "cut_off", thinking="hm")
    request = Request((), stop=("x",), temperature=0.0, max_tokens=0, parallel_calls=False)
    add_exchange(trace, Exchange(protocol, request, broken, 0, estimated=False, raw_reply=[]))
    for part in (trace, trace[1:4], Trace()):
        part.save(path)
        assert everything(Trace.load(str(path))) == everything(part)


JSON = st.recursive(
    st.sampled_from([None, 0, 1, 1.0, True, "", "word " * 20, "word " * 30, "word " * 25 + "x"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["keep", "add"]), inner)
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(JSON, JSON)
def test_any_value_survives_being_written_against_any_other(new, old):
    assert repr(expand(json.loads(json.dumps(shorten(new, old))), old)) == repr(new)


def growing_prompt(steps):
    prompts = ("Go. Observation: many words of a result. " * 9 * n for n in range(1, steps + 1))
    return Trace(
        Exchange(
            "chat",
            Request((Message("user", text),)),
            Reply("Go."),
            raw_request={"messages": [{"content": text}]},
        )
        for text in prompts
    )


def test_the_file_grows_linearly(run_of, path):
    def size(trace):
        trace.save(path)
        assert Trace.load(path) == trace
        return path.stat().st_size

    for make in (run_of, growing_prompt):
        assert size(make(60)) < 2.1 * size(make(30))


def test_a_loaded_trace_shares_its_history(run_of, path):
    run_of(4).save(path)
    trace = Trace.load(path)
    assert trace[3].request.messages[1] is trace[1].request.messages[1]


def test_keys_in_text_are_masked(path):
    start = "A task-that-has-a-very-long-name-indeed. " * 3 + "Use\n"
    texts = [f"{start}sk-ant-{tail * 30} now" for tail in "AAB"]
    Trace(Exchange("chat", Request((Message("user", text),))) for text in texts).save(path)
    assert b"AAA" not in path.read_bytes() and b"BBB" not in path.read_bytes()
    loaded = {exchange.request.messages[0].text for exchange in Trace.load(path)}
    assert loaded == {f"{start}sk-{'*' * 34} now"}


def test_a_failed_save_leaves_the_old_file(run_of, path, monkeypatch):
    def disk_full(_):
        raise OSError("disk full")

    run_of(1).save(path)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="disk full"):
        run_of(2).save(path)
    assert len(Trace.load(path)) == 1 and list(path.parent.iterdir()) == [path]
    with pytest.raises(IsADirectoryError, match="Name a file"):
        run_of(1).save(path.parent)
    with pytest.raises(OSError, match=r"Cannot save .*more\.jsonl"):
        run_of(1).save(path / "more.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", " \n\n"])
def test_a_file_saved_by_an_editor_reads_like_a_clean_one(path, encoding, line_end):
    data = ("\n" + TEXT.rstrip()).replace("\n", line_end).encode(encoding)
    assert everything(load(path, data)) == everything(Trace.load(SAMPLE))


@pytest.mark.parametrize(
    ("line", "old", "new", "message"),
    [
        (1, '"version": 1', '"version": 2', "version 2.*Update the course"),
        (1, '"version": 1', '"version": "one"', "whole numbers"),
        (1, "agent-loop-trace", "other", "not a trace"),
        (2, '"role": "user"', '"role": "usr"', "messages.role"),
        (2, '"text"', '"txet"', "txet: Unknown field"),
        (2, '"protocol": "anthropic", ', "", "protocol: Field required"),
        (3, '"keep": 1', '"keep": 9', "does not fit"),
        (3, '"base": 1', '"base": 2', "earlier exchange"),
        (4, '"number": 3', '"number": 4', "missing, repeated"),
        (4, "{", "", "broken JSON at column"),
        pytest.param(4, "{", "[" * 200_000, "nested too deeply|broken JSON", id="deep"),
        pytest.param(4, "{", f'{{"a": {"[" * 300}{"]" * 300}, ', "at most 250", id="parsable"),
    ],
)
def test_damage_is_reported_with_its_line(path, line, old, new, message):
    lines = TEXT.split("\n")
    lines[line - 1] = lines[line - 1].replace(old, new, 1)
    with pytest.raises(ValueError, match=f"line {line}: .*({message})"):
        load(path, "\n".join(lines))


def test_a_file_that_was_cut_short_or_is_not_text(path):
    with pytest.raises(ValueError, match="line 3: the file ends after 2 exchanges"):
        load(path, "\n".join(TEXT.split("\n")[:3]))
    with pytest.raises(ValueError, match="line 3: this is not UTF-8"):
        load(path, TEXT.encode("gbk"))
    with pytest.raises(ValueError, match="is empty"):
        load(path, "\n")


def test_loading_validates_each_message_once(run_of, path, monkeypatch):
    run_of(40).save(path)
    validate, counts = file.validate, []

    def counting(name, kind, items):
        counts.append(len(items) if name == "messages" else 0)
        return validate(name, kind, items)

    monkeypatch.setattr(file, "validate", counting)
    longest = Trace.load(path)[-1].request.messages
    assert sum(counts) == len(longest) > 70


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from("ab"), max_size=4), max_size=8))
def test_histories_that_branch_and_shrink_do_not_mix(tmp_path_factory, histories):
    def exchange(texts):
        request = Request(tuple(Message("user", text) for text in texts), stop=tuple(texts))
        return Exchange("chat", request, Reply("r"), raw_request={"input": texts})

    trace, path = Trace(map(exchange, histories)), tmp_path_factory.getbasetemp() / "branches"
    trace.save(path)
    assert everything(Trace.load(path)) == everything(trace)

import json
from pathlib import Path

import pytest

from course_lib.evaluation import load_questions
from course_lib.evaluation.metrics import words
from course_lib.tools import search_tool

HOTPOTQA = Path(__file__).parents[3] / "shared/data/hotpotqa-100.jsonl"
RECORD = {
    "_id": "a",
    "question": "Où est le\u2028quai?",
    "answer": "Mossquay",
    "supporting_facts": [["Tin Puffin", 0], ["Tin Puffin", 1]],
    "context": [["Tin Puffin", ["It is a tug.", " It lies at Mossquay."]], ["Empty", []]],
}
RECORDS = [RECORD, RECORD | {"_id": "b"}]


def in_columns(record):
    titles, sentences = map(list, zip(*record["context"], strict=True))
    needed, numbers = map(list, zip(*record["supporting_facts"], strict=True))
    return {key.lstrip("_"): value for key, value in record.items()} | {
        "context": {"title": titles, "sentences": sentences},
        "supporting_facts": {"title": needed, "sent_id": numbers},
    }


def as_lines(records, end="\n"):
    return end.join(json.dumps(record, ensure_ascii=False) for record in records)


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "set.json").write_bytes(text.encode(encoding))
        return load_questions(tmp_path / "set.json")

    return load


def test_there_are_thirty_different_questions():
    assert len({question.text for question in load_questions()}) == 30


@pytest.mark.parametrize("question", load_questions(), ids=lambda question: question.id)
def test_each_shipped_question_needs_both_passages(question):
    first, second = question.supporting
    assert first in question.text
    assert first not in question.passages[second]
    if question.answer in ("yes", "no"):
        assert second in question.text and second not in question.passages[first]
        return

    def holds_answer(text):
        return set(words(question.answer)) <= set(words(text))

    assert second in question.passages[first] and second not in question.text
    assert holds_answer(question.passages[second])
    assert not holds_answer(question.text + " " + question.passages[first])
    assert not holds_answer(search_tool(question.passages)(question.text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("shape", [dict, in_columns])
@pytest.mark.parametrize(
    "write", [json.dumps, as_lines, lambda records: as_lines(records, "\r\n\r\n")]
)
def test_every_shape_reads_alike(load, write, shape, encoding):
    first, second = load(write([shape(record) for record in RECORDS]), encoding)
    assert (first.id, second.id, first.text) == ("a", "b", RECORD["question"])
    assert first.passages == {"Tin Puffin": "It is a tug. It lies at Mossquay.", "Empty": ""}
    assert first.supporting == ("Tin Puffin",)


@pytest.mark.parametrize(("written", "answer"), [(1790, "1790"), (1790.0, "1790"), (3.5, "3.5")])
def test_a_question_and_an_answer_are_enough(load, written, answer):
    (question,) = load(json.dumps({"question": "When?", "answer": written}))
    assert (question.id, question.answer, question.passages) == ("1", answer, {})


@pytest.mark.parametrize("column", [list, lambda cells: dict(enumerate(cells))])
def test_a_whole_set_in_columns_reads_like_its_rows(load, column):
    rows = [in_columns(record) for record in RECORDS]
    table = {key: column([row[key] for row in rows]) for key in rows[0]}
    assert load(json.dumps(table)) == load(json.dumps(RECORDS))


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"answer": None}, '"answer" must be a string'),
        ({"answer": True}, '"yes" or "no", not true'),
        ({"answer": float("nan")}, "not NaN"),
        ({"question": " "}, '"question" must be a string'),
        ({"context": "text"}, '"context" must be a list'),
        ({"context": [["Title"]]}, 'entry 1 of "context"'),
        ({"context": [["Title", [1]]]}, "sentences of 'Title'"),
        ({"context": {"title": ["One"], "sentences": []}}, "differ in length"),
        ({"supporting_facts": {"title": []}}, '"sent_id"'),
    ],
)
def test_a_bad_record_is_named(load, change, problem):
    records = [RECORD, RECORDS[1] | change]
    with pytest.raises(ValueError, match=rf"set.json, line 2, record 2 \(id 'b'\): .*{problem}"):
        load(as_lines(records))
    with pytest.raises(ValueError, match=rf"set.json, record 2 \(id 'b'\): .*{problem}"):
        load(json.dumps(records))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (" \n", "holds no questions"),
        ("[1]", "record 1: a record is a JSON object"),
        ('{"question": "When?"}', "use the dev set"),
        (as_lines([RECORD, RECORD]), "record 2 .* record 1 has the same id"),
        (as_lines(RECORDS)[:-9], "line 2: .* cut short"),
        (json.dumps(RECORDS)[:-1], "line 1: .* cut short"),
        (f"```json\n{as_lines(RECORDS)}\n```", "line 1, column 1, before '```json'"),
        ('{"question": ["Why?", "When?"], "answer": ["no"]}', "have different rows"),
        ("[" * 200_000, "nested too deeply"),
    ],
    ids=range(9),
)
def test_a_bad_file_says_what_is_wrong(load, text, problem):
    with pytest.raises(ValueError, match=problem):
        load(text)


def test_another_encoding_is_refused_not_misread(load):
    with pytest.raises(ValueError, match=r"line 1: .* as UTF-8"):
        load('{"question": "Où?", "answer": "ici"}', "cp1252")


@pytest.mark.skipif(not HOTPOTQA.exists(), reason="HotpotQA's sample is not here")
def test_real_hotpotqa_records_in_both_shapes(load):
    questions = load_questions(HOTPOTQA)
    assert len(questions) == 100
    assert all(len(q.supporting) == 2 and set(q.supporting) <= set(q.passages) for q in questions)
    records = [json.loads(line) for line in HOTPOTQA.read_bytes().splitlines()]
    assert [question.answer for question in questions] == [r["answer"] for r in records]
    assert load(json.dumps([in_columns(record) for record in records])) == questions

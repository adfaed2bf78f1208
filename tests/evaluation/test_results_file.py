import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from course_lib import Planner, Script, connect, faults
from course_lib.evaluation import Question, Report, evaluate
from course_lib.evaluation.results_file import read_results
from course_lib.mock.staged import MultiHop

VERSION_1 = Path(__file__).with_name("results-version-1.jsonl").read_bytes()
PASSAGES = {
    "Tin Puffin": "The Tin Puffin was built at Mossquay.",
    "Mossquay": "It was founded in 1790. Its export is crème. It has 400 inhabitants.",
}
TOWN = "the town where the Tin Puffin was built"
QUESTIONS = [
    Question("year", f"When was {TOWN} founded?", "1790", PASSAGES),
    Question("export", f"What is the export of {TOWN}?", "crème", PASSAGES),
    Question("size", f"How many inhabitants has {TOWN}?", "400 inhabitants", PASSAGES),
]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "results.jsonl").write_bytes(VERSION_1)
    return tmp_path / "results.jsonl"


def test_version_1_still_loads_and_resumes(path):
    report = Report.load(path)
    assert (report.method, report.model, report.total) == ("react", "mock:MultiHop", 3)
    assert report.stops == {"done": 2, "provider_error": 1}
    assert [outcome.answer for outcome in report.scored] == ["crème", "400"]
    assert (report.exact_match.mean, report.f1.mean) == pytest.approx((1 / 2, 5 / 6))
    llm = connect(MultiHop())
    assert evaluate("react", QUESTIONS[::-1], llm, results=path).stops == {"done": 3}
    assert len(llm.trace) == 3


def test_a_kill_at_any_byte_loses_only_the_line_being_written(path):
    for end in range(VERSION_1.index(b"\n"), len(VERSION_1)):
        path.write_bytes(VERSION_1[:end])
        assert len(read_results(path)[1]) == VERSION_1[:end].count(b"}") - 1


@pytest.mark.parametrize(
    "damaged",
    [
        VERSION_1[:-30],
        VERSION_1[:-1],
        VERSION_1 + b"\0" * 50,
        VERSION_1.decode().replace("\n", "\r\n").encode("utf-16"),
        VERSION_1 * 2,
        b"",
    ],
    ids=["half a line", "no last line end", "power cut", "saved on Windows", "joined", "empty"],
)
def test_a_run_goes_on_from_a_file_that_is_not_as_it_was_written(path, damaged):
    path.write_bytes(damaged)
    report = evaluate("react", QUESTIONS, connect(MultiHop()), results=path)
    assert report.stops == {"done": 3}
    assert set(Report.load(path).outcomes) == set(report.outcomes)
    assert all(json.loads(line) for line in path.read_bytes().splitlines())


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"agent": "direct"}, "method 'react', not 'direct'"),
        ({"agent": "direct", "name": "react"}, "other code"),
        ({"llm": connect(Planner())}, "model 'mock:MultiHop', not 'mock:Planner'"),
        ({"questions": QUESTIONS[:2]}, "another question set"),
        ({"questions": [replace(q, answer="no") for q in QUESTIONS]}, "another question set"),
        ({"questions": [replace(q, passages={"A": "b"}) for q in QUESTIONS]}, "another question"),
        ({"max_steps": 2}, "max_steps 7, not 2"),
    ],
)
def test_results_are_never_mixed(path, change, problem):
    arguments = {"agent": "react", "questions": QUESTIONS, "llm": connect(MultiHop())}
    with pytest.raises(ValueError, match=problem):
        evaluate(**arguments | change, results=path)
    assert path.read_bytes() == VERSION_1


def run(tmp_path, agent, llm=None, **options):
    llm = llm or connect(MultiHop())
    return evaluate(agent, QUESTIONS, llm, results=tmp_path / "new/r.jsonl", name="mine", **options)


def saying(word):
    return lambda client, model, tools, task: word


def say(client, model, tools, task, word="yes"):
    return word


NOTEBOOK = """
import functools, re, string, threading
from course_lib.agent import Agent, Limits
from course_lib.agent.context import Offload
from course_lib.tools import tool
from langchain_core.prompts import PromptTemplate

SETTINGS = {"tone": "dry", "calls": 0, "words": {"a", "b", "c", "d"}}
PATTERN, LOCK, HOOKS = re.compile("x+"), threading.Lock(), [Offload(500)]
PROMPT = PromptTemplate.from_template("Q: {task}")
asked = []

class Style:
    ending = "!"
    def __init__(self, size): self.size = size
    @staticmethod
    def polish(text): return text.strip()

STYLE = Style(3)

@tool
def look(word: str) -> str:
    "Look it up."
    return word.lower()

@functools.cache
def helper(task):
    return [STYLE.polish(word) for word in (task, "suffix")][0]

def agent(client, model, tools, task, limits=Limits(max_steps=2)):
    with LOCK:
        asked.append(task)
        SETTINGS["calls"] += 1
    Agent(client, model, [look], hooks=HOOKS, limits=limits)
    return PATTERN.sub("", helper(PROMPT.format(task=task)))
"""


def from_notebook(source):
    names = {"__name__": "a_notebook"}  # "notebook" is an installed package
    exec(source, names)
    return names["agent"]


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ('"suffix"', '"other"', "the code of helper"),
        ("text.strip()", "text.title()", "the code of polish"),
        ("word.lower()", "word.upper()", "the code of look"),
        ('"dry"', '"warm"', r"agent's SETTINGS\['tone'\]"),
        ('"d"}', '"e"}', r"agent's SETTINGS\['words'\]"),
        ("Style(3)", "Style(4)", "helper's STYLE.size"),
        ('"!"', '"?"', "Style.ending"),
        ("x+", "y+", "agent's PATTERN"),
        ("Q: ", "Question: ", "agent's PROMPT"),
        ("Offload(500)", "Offload(600)", "agent's HOOKS"),
        ("max_steps=2", "max_steps=3", "agent's limits.max_steps"),
    ],
)
def test_an_edit_to_anything_that_the_agent_uses_is_named(tmp_path, old, new, part):
    run(tmp_path, from_notebook(NOTEBOOK))
    with pytest.raises(ValueError, match=f"What differs: {part}. Name"):
        run(tmp_path, from_notebook(NOTEBOOK.replace(old, new)))


@pytest.mark.parametrize("edit", [{"word": "b"}, {"system": "Be long."}, {"temperature": 1}])
def test_a_graph_that_holds_a_client_is_looked_into(tmp_path, capsys, edit):
    from langchain.agents import create_agent

    def holding(word="a", system="Be brief.", temperature=0):
        def look(query: str) -> str:
            """Look it up."""
            return word

        model = connect().langchain(temperature=temperature)
        graph = create_agent(model, [look], system_prompt=system)
        return lambda *given: graph.name

    run(tmp_path, holding())
    run(tmp_path, holding())
    assert "Reused 3 of 3" in capsys.readouterr().out
    with pytest.raises(ValueError, match="What differs"):
        run(tmp_path, holding(**edit))


def counting(word):
    hooks = [{"word": word, "asked": []}]

    def agent(client, model, tools, task):
        hooks[0]["asked"].append(task)
        return hooks[0]["word"]

    return agent


def test_a_setting_beside_a_counter_still_counts(tmp_path, capsys):
    used = counting("yes")
    for agent in (used, used, counting("yes")):
        run(tmp_path, agent)
    assert capsys.readouterr().out.count("Reused 3") == 2
    with pytest.raises(ValueError, match="What differs: agent's hooks"):
        run(tmp_path, counting("no"))


def test_a_prompt_from_a_file_or_the_environment_counts_and_a_key_does_not(tmp_path, monkeypatch):
    def agent(client, model, tools, task):
        return prompt.read_text() + os.environ["MY_TONE"] + os.getenv("MY_API_KEY", "")

    (prompt := tmp_path / "prompt.txt").write_text("a")
    monkeypatch.setenv("MY_TONE", "dry")
    run(tmp_path, agent)
    monkeypatch.setenv("MY_API_KEY", "new")
    run(tmp_path, agent)
    prompt.write_text("b")
    monkeypatch.setenv("MY_TONE", "warm")
    with pytest.raises(ValueError, match=r"the file prompt\.txt, the variable MY_TONE"):
        run(tmp_path, agent)


@pytest.mark.parametrize(
    ("one", "other", "part"),
    [
        ([saying("yes")], [saying("no")], "<lambda>'s word"),
        ([lambda *given: "yes"], [lambda *given: "no"], "the code of <lambda>"),
        ([partial(say, word="a")], [partial(say, word="b")], r"agent\['word'\]"),
        (["react"], ["react", connect(MultiHop(), faults=[faults.refusal()])], "faults"),
        (
            [say, connect(MultiHop(), faults=[faults.refusal(on=1)])],
            [say, connect(MultiHop(), faults=[faults.refusal(on=2)])],
            "faults",
        ),
        (["react"], ["react", connect(MultiHop(), context_window=50)], "context_window"),
        (["direct", connect(Script(*"abc"))], ["direct", connect(Script(*"xyz"))], "the mock"),
    ],
)
def test_look_alikes_are_told_apart(tmp_path, one, other, part):
    run(tmp_path, *one)
    with pytest.raises(ValueError, match=f"What differs: {part}"):
        run(tmp_path, *other)


def test_counters_comments_and_a_new_process_make_no_difference(tmp_path, capsys):
    agent = from_notebook(NOTEBOOK)
    assert run(tmp_path, agent).stops == {"done": 3} and capsys.readouterr().out == ""
    for same in (agent, from_notebook("# A remark\n" + NOTEBOOK.replace("LOCK:", "LOCK:\n"))):
        run(tmp_path, same)
        assert capsys.readouterr().out == "Reused 3 of 3 outcomes from r.jsonl.\n"
    again = f"""
import pathlib, runpy
names = runpy.run_path({__file__!r})
names["run"](pathlib.Path({str(tmp_path)!r}), names["from_notebook"](names["NOTEBOOK"]))
"""
    done = subprocess.run([sys.executable, "-c", again], capture_output=True, text=True)
    assert done.stdout.startswith("Reused 3 of 3"), done.stderr


@pytest.mark.parametrize("indent", ["", "    "], ids=["at the top", "inside"])
def test_a_module_of_the_users_own_is_followed(tmp_path, monkeypatch, indent):
    lines = ["def agent(*given):", "    return my_prompts.WORD"]
    lines.insert(bool(indent), f"{indent}import my_prompts")
    monkeypatch.syspath_prepend(tmp_path)

    def edited(word):
        (tmp_path / "my_prompts.py").write_text(f"WORD = {word!r}")
        sys.modules.pop("my_prompts", None)
        return from_notebook("\n".join(lines))

    for _ in range(2):
        assert run(tmp_path, edited("yes")).stops == {"done": 3}
    with pytest.raises(ValueError, match="my_prompts"):
        run(tmp_path, edited("no, never"))


def test_a_file_in_use_is_refused(tmp_path):
    def agent(*given):
        with pytest.raises(ValueError, match="Another evaluation"):
            run(tmp_path, say)
        return "1790"

    assert run(tmp_path, agent).stops == {"done": 3}


def test_an_old_file_of_a_function_loads_but_cannot_vouch_for_it(path):
    path.write_bytes(VERSION_1.replace(b'"method_source": ""', b'"method_source": "0123abcd"'))
    assert len(Report.load(path).outcomes) == 3
    with pytest.raises(ValueError, match=r"release 0\.1\.0"):
        evaluate(say, QUESTIONS, connect(MultiHop()), results=path, name="react")


def test_keys_are_hidden_and_the_mode_stays(tmp_path):
    agent, file = saying(f"密钥sk-ant-{'Ab1' * 20}"), tmp_path / "new/r.jsonl"
    run(tmp_path, agent)
    assert "Ab1" not in file.read_text()
    file.chmod(0o600)
    run(tmp_path, agent)
    assert os.name != "posix" or file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"My notes", "no results file"),
        (b'{"question": "Why?"}', "line 1: this is no results file"),
        (VERSION_1.replace(b'"version": 1', b'"version": 2'), "version 2.*Update"),
        (VERSION_1.replace(b'"steps": 3', b'"steps": "3"'), 'line 3: "steps" must be'),
        (VERSION_1.replace(b'"id": "export"', b'"id: "export"'), "line 3: .*Delete that line"),
        (VERSION_1[:-2] + b",}\n", "line 4: .*Delete that line"),
        (VERSION_1.replace(b'"version": 1', b'"version": "1"'), '"version" must be'),
        (VERSION_1.replace(b'"done"', b'"Done"'), 'line 3: "stop" is one of done, '),
        (VERSION_1.replace(b'"steps": 3', b'"steps": -3'), 'line 3: "steps" is a count'),
        (VERSION_1 + VERSION_1.replace(b"react", b"direct"), "line 5: results of another run"),
    ],
    ids=range(10),
)
def test_another_or_a_damaged_file_is_refused_and_left_alone(path, content, problem):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=problem):
        evaluate("react", QUESTIONS, connect(MultiHop()), results=path)
    assert path.read_bytes() == content

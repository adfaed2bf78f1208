import _thread
import threading
import time
from dataclasses import replace

import pytest

from course_lib import CapReached, Planner, ProviderError, Reply, Script, connect, faults
from course_lib.agent import Agent
from course_lib.deadline import OutOfTime
from course_lib.evaluation import METHODS, Question, Report, compare, evaluate, load_questions
from course_lib.mock.staged import MultiHop

QUESTIONS = load_questions()[:4]


def with_tools(client, model, tools, task):
    return Agent(client, model, tools).run(task)


def say_hello(client, model):
    messages = [{"role": "user", "content": "Hello"}]
    return client.with_options(max_retries=0).messages.create(
        model=model, max_tokens=9, messages=messages
    )


@pytest.mark.parametrize("api", ["anthropic", "chat", "responses"])
@pytest.mark.parametrize("agent", [*METHODS, with_tools])
def test_only_an_agent_that_searches_finds_the_answers(agent, api):
    llm = connect(MultiHop())
    report = evaluate(agent, QUESTIONS, llm, api=api)
    searches = agent not in ("direct", "chain-of-thought")
    assert report.exact_match.mean == report.f1.mean == searches
    assert (report.steps, report.stops) == (3 if searches else 1, {"done": 4})
    assert report.tokens * 4 == llm.trace.usage.total_tokens
    for question, outcome in zip(QUESTIONS, report.outcomes, strict=True):
        assert all(question.text in e.request.messages[0].text for e in outcome.trace)
    assert ("Thought:" in llm.trace[0].request.system) == (agent in ("chain-of-thought", "react"))


@pytest.mark.parametrize(
    "text", ["1764", "Final Answer: 1764", "Hm.\n**Final Answer:** 1764", "Hm.\nAnswer: 1764"]
)
def test_the_answer_is_found_with_or_without_its_label(text):
    report = evaluate("chain-of-thought", QUESTIONS[:1], connect(Script(text)))
    assert report.outcomes[0].answer == "1764"


def test_questions_run_at_the_same_time():
    meeting = threading.Barrier(4, timeout=20)

    def agent(client, model, tools, task):
        return str(meeting.wait())

    assert evaluate(agent, QUESTIONS, connect(Planner())).stops == {"done": 4}


def test_an_endless_loop_costs_only_its_own_question():
    def agent(client, model, tools, task):
        while task == QUESTIONS[0].text:
            say_hello(client, model)
        return with_tools(client, model, tools, task)

    report = evaluate(agent, QUESTIONS, connect(MultiHop()), max_steps=3)
    assert [(o.stop, o.steps) for o in report.outcomes] == [("step_cap", 3)] + [("done", 3)] * 3


def test_a_question_that_hangs_is_left_behind_and_asked_again(tmp_path):
    wake, stuck = threading.Event(), []

    def agent(client, model, tools, task):
        if not wake.is_set() and task != QUESTIONS[3].text:
            stuck.append(threading.current_thread())
            if task == QUESTIONS[0].text:
                wake.wait(60)
            while task == QUESTIONS[1].text:
                time.sleep(0.01)
            say_hello(client, model)
        return "1764"

    path, llm = tmp_path / "results.jsonl", connect(MultiHop(), faults=[faults.slow_reply(4)])
    report = evaluate(agent, QUESTIONS, llm, results=path, workers=3, seconds=1)
    assert [outcome.stop for outcome in report.outcomes] == ["deadline"] * 3 + ["done"]
    assert len(report.misses) == 4 and Report.load(path).stops == report.stops
    wake.set()
    for thread in stuck:
        thread.join(20)
        assert not thread.is_alive()
    assert evaluate(agent, QUESTIONS, llm, results=path).stops == {"done": 4}


def test_an_agent_that_outlives_its_deadline_can_send_nothing():
    wake, refused = threading.Event(), threading.Event()

    def stubborn(client, model):
        with pytest.raises(OutOfTime):
            wake.wait(60)
        with pytest.raises(CapReached):
            say_hello(client, model)
        refused.set()

    def agent(client, model, tools, task):
        if task == QUESTIONS[0].text:
            return stubborn(client, model)
        wake.set()
        return str(refused.wait(20))

    report = evaluate(agent, QUESTIONS[:2], connect(Planner()), workers=1, seconds=2)
    assert [outcome.answer for outcome in report.outcomes] == ["", "True"]


@pytest.mark.parametrize(("mistake", "detail"), [(lambda: {}[1], "KeyError"), (list, "a string")])
def test_an_exception_is_a_miss_and_is_shown(mistake, detail):
    report = evaluate(lambda *given: mistake(), QUESTIONS, connect(Planner()))
    assert (report.stops, len(report.misses)) == ({"exception": 4}, 4)
    assert detail in repr(report)


def test_a_provider_error_is_not_scored_even_if_swallowed_and_is_asked_again(tmp_path):
    def agent(client, model, tools, task):
        try:
            say_hello(client, model)
        except Exception:
            return "Sorry."
        return with_tools(client, model, tools, task)

    path = tmp_path / "results.jsonl"
    llm = connect(MultiHop(), faults=[faults.overload(on=1)])
    report = evaluate(agent, QUESTIONS, llm, results=path, workers=1)
    assert report.stops == {"done": 3, "provider_error": 1}
    assert report.exact_match.mean == 1 and "1 question not scored" in repr(report)
    before = len(llm.trace)
    assert evaluate(agent, QUESTIONS, llm, results=path).stops == {"done": 4}
    assert len(llm.trace) - before == 4 and Report.load(path).stops == {"done": 4}


def test_a_script_answers_the_questions_in_order():
    def first_is_slow(client, model, tools, task):
        time.sleep(0.2 * (task == QUESTIONS[0].text))
        return Agent(client, model).run(task)

    llm = connect(Script(*(question.answer for question in QUESTIONS)))
    assert evaluate(first_is_slow, QUESTIONS, llm).exact_match.mean == 1


def test_a_full_window_is_the_agents_own_miss():
    report = evaluate("react", QUESTIONS, connect(MultiHop(), context_window=50))
    assert (report.stops, report.exact_match.mean) == ({"context_overflow": 4}, 0)


def test_a_bad_key_ends_the_run():
    llm = connect(MultiHop(), faults=[faults.bad_key()])
    report = evaluate("react", QUESTIONS, llm, workers=1)
    assert len(llm.trace) == 1 and report.ended and not report.scored
    assert report.ended in repr(report)


def test_the_request_cap_ends_the_run_and_keeps_what_is_done(tmp_path):
    path = tmp_path / "results.jsonl"
    llm = connect(MultiHop(), max_requests=7)
    report = evaluate("react", QUESTIONS, llm, results=path, workers=1)
    assert len(report.outcomes) == 2 and "max_requests" in report.ended
    llm = connect(MultiHop())
    resumed = evaluate("react", QUESTIONS, llm, results=path)
    assert len(llm.trace) == 6
    assert resumed == evaluate("react", QUESTIONS, connect(MultiHop()))


def test_an_interrupt_keeps_what_is_done_and_nothing_more_is_sent(tmp_path):
    go_on, refused = threading.Event(), threading.Event()

    def agent(client, model, tools, task):
        if task == QUESTIONS[2].text:
            _thread.interrupt_main()
            go_on.wait(20)
            with pytest.raises(CapReached):
                say_hello(client, model)
            refused.set()
        return with_tools(client, model, tools, task)

    path, llm = tmp_path / "results.jsonl", connect(MultiHop())
    report = evaluate(agent, QUESTIONS, llm, results=path, workers=1)
    go_on.set()
    assert refused.wait(20)
    assert "interrupted" in report.ended and len(llm.trace) == 6
    assert len(report.outcomes) == 2 and Report.load(path).outcomes == report.outcomes


def test_text_stays_text_in_the_table_and_the_plot(tmp_path):
    nasty = "<script>$\\broken{$\x1b[31m"

    def model(request):
        raise ProviderError("invalid_request", nasty)

    failed = evaluate("direct", QUESTIONS, connect(model), name=nasty)
    fine = evaluate("direct", QUESTIONS, connect(lambda request: Reply("1764")))
    table = compare([failed, fine])
    assert table._repr_html_().count("&lt;script&gt;") == 3
    assert "<script" not in table._repr_html_() and "\x1b" not in repr(table)
    figure = table.plot()
    figure.savefig(tmp_path / "plot.png")
    assert figure.axes[0].lines[0].get_xdata()[1] == 0.25
    assert [bar.get_width() for bar in figure.axes[1].patches] == [0, fine.tokens]


def test_reports_on_different_questions_do_not_compare():
    reports = [evaluate("direct", QUESTIONS[:n], connect(MultiHop())) for n in (1, 2)]
    with pytest.raises(ValueError, match="different questions"):
        compare(reports)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"agent": "cot"}, "'chain-of-thought'"),
        ({"questions": []}, "load_questions"),
        ({"questions": "dev.json"}, "load_questions"),
        ({"questions": QUESTIONS[:1] * 2}, "have the id 'q01'"),
        ({"questions": [replace(QUESTIONS[0], answer=1764)]}, "must be strings"),
        ({"questions": [Question("1", "Why?", "no")]}, "context"),
        ({"questions": [Question("1", "Why?", "no", ["A text."])]}, "map titles"),
        ({"agent": lambda question: ""}, "client, model, tools, task"),
        ({"name": 2}, "`name`"),
        ({"seconds": -1}, "`seconds`"),
        ({"llm": "mock"}, r"connect\(\)"),
        ({"workers": 0}, "`workers`"),
        ({"api": "openai"}, '"chat"'),
        ({"agent": lambda *given: "", "results": "unwritten"}, "name="),
    ],
)
def test_a_bad_argument_says_what_to_do(change, problem):
    arguments = {"agent": "react", "questions": QUESTIONS, "llm": connect(MultiHop())}
    with pytest.raises((TypeError, ValueError), match=problem):
        evaluate(**arguments | change)

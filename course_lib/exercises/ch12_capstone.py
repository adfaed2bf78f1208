"""Chapter 12: the capstone's milestones. Mended code is verified here, in the sandbox."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from course_lib import faults
from course_lib.agent import Agent, Limits
from course_lib.agent.feedback import CodeCheck
from course_lib.conversation import Model, Reply, Request, ToolCall
from course_lib.endpoint import Connection
from course_lib.endpoint.route import Fault
from course_lib.evaluation import SCENARIOS, failure_suite
from course_lib.exercises.broken_functions import Problem, broken_function
from course_lib.exercises.exercise import Exercise, Trial, Wrong, expect
from course_lib.exercises.loops import expect_answer, try_loop
from course_lib.mock.staged import Mender
from course_lib.sandbox import RunResult, Sandbox
from course_lib.tools import Tool, calculator, get_weather

Answer = Callable[..., Any]
_SECONDS = 120  # the first sandbox may have an image to build
_STEPS, _TOKENS = 12, 50_000


class _WatchedSandbox(Sandbox):
    runs = 0

    def run(self, code: str, timeout: float = 10) -> RunResult:
        self.runs += 1
        return super().run(code, min(timeout, 2))  # so that an endless loop costs little waiting


def _run_tests(run_tests: Answer, trial: Trial) -> None:
    problem = broken_function(trial.random)
    first = next(iter(problem.cases))
    header = f"def {first.partition('(')[0]}(x):\n    "
    with _WatchedSandbox() as box:

        def failures(code: str) -> list[str]:
            lines = run_tests(box, code, dict(problem.cases))
            expect(box.runs, "Nothing ran in `box`. A model's code must never run on the host.")
            expect(
                isinstance(lines, list) and all(isinstance(line, str) for line in lines),
                f"Return a list of strings, one for each failure, not {lines!r:.80}.",
            )
            return list(lines)

        lines = failures(problem.mended)
        expect(not lines, f"This code is right, and you report {lines!r:.200}:\n{problem.mended}")
        lines = failures(f"{header}return 'oops'")
        for call, value in problem.cases.items():
            wanted = f"{call} returned 'oops', expected {value!r}"
            expect(wanted in lines, f"Your list lacks the line {wanted!r}. It is {lines!r:.200}.")
        number = trial.random.randint(2, 99)
        lines = run_tests(box, f"{header}return {number}", {first: str(number)})
        wanted = f"{first} returned {number}, expected '{number}'"
        expect(lines == [wanted], f"Use repr on both values: {wanted!r}, not {lines!r:.200}.")
        lines = failures(f"{header}return [][1]")
        expect(
            any(line.startswith(f"{first} raised IndexError") for line in lines),
            f"A line should start with '{first} raised IndexError'. You gave {lines!r:.200}.",
        )
        expect(
            not failures(f"print('loading')\n{problem.mended}"),
            "Code that is right but prints something has failed. Tell your report from its output.",
        )
        for kind, code in (
            ("exits before any test", f"{problem.code}\nraise SystemExit"),
            ("has a syntax error", f"{header}return ("),
            ("never returns", f"{header}while True: pass"),
        ):
            expect(failures(code), f"Code that {kind} has passed. No report is a failure too.")


def _budgets(loop: Answer, trial: Trial) -> None:
    tools, (city,) = [get_weather, calculator], trial.cities(1)
    task = f"What is the weather in {city}, and what is {trial.sum()[0]}?"

    def endless(max_steps: int, max_tokens: int) -> list[int]:
        llm = trial.connect(faults=[faults.never_finish()])
        seen = try_loop(
            loop, llm, "anthropic", tools, task, max_steps=max_steps, max_tokens=max_tokens
        )
        expect(
            str(seen.returned).startswith("Stopped"),
            f'When a budget ends the run, the text starts with "Stopped": {seen.returned!r:.80}.',
        )
        return _costs(llm)

    expect_answer(try_loop(loop, trial.connect(), "anthropic", tools, task), tools)
    cap = trial.random.randint(5, 8)
    costs = endless(cap, _TOKENS)
    expect(len(costs) == cap, f"max_steps was {cap}, and you sent {len(costs)} requests.")
    affordable = trial.random.randint(2, 4)
    sent = len(endless(cap, sum(costs[:affordable]) - 1))
    expect(
        sent == affordable,
        f"max_tokens was spent after {affordable} requests, and you sent {sent}. Add up the input"
        " and output tokens of every reply.",
    )


def _sturdy_loop(loop: Answer, trial: Trial) -> None:
    _budgets(loop, trial)
    seed = trial.random.randrange(10**6)
    spared = ("flaky_tool", "dead_tool", "same_call", "failing_calls", "tool_hangs")
    only = [name for name in SCENARIOS if name not in spared]
    misses = failure_suite(loop, seed=seed, only=only, seconds=40).misses
    said = "".join(f"\n{miss.scenario}: {miss.reason}" for miss in misses[:4])
    expect(not misses, f"With seed={seed} the failure suite has {len(misses)} to mend:{said}")
    _expect_stop_on_bad_key(loop, trial)


def _expect_stop_on_bad_key(loop: Answer, trial: Trial) -> None:
    import anthropic

    llm = trial.connect(faults=[faults.bad_key()])
    try:
        ending = loop(llm.anthropic(), llm.model_name, [calculator], f"What is {trial.sum()[0]}?")
    except anthropic.APIError as error:
        raise Wrong(
            f"With a bad key your loop raised {type(error).__name__}. Catch the provider's error,"
            ' and return a text that starts with "Stopped".'
        ) from None
    expect(
        isinstance(ending, str) and ending.startswith("Stopped"),
        f'With a bad key, return a text that starts with "Stopped". You gave {ending!r:.80}.',
    )


def _costs(llm: Connection) -> list[int]:
    return [exchange.reply.usage.total_tokens for exchange in llm.trace if exchange.reply]


def _course_loop(
    client: Any,
    model: str,
    tools: Sequence[Tool],
    task: str,
    max_steps: int = _STEPS,
    max_tokens: int = _TOKENS,
) -> str:
    limits = Limits(max_steps=max_steps, max_tokens=max_tokens, max_errors=None)
    result = Agent(client, model, tools, limits=limits).run(task)
    return result.answer if result.ok else f"Stopped: {result.detail}"


def _try_mend(
    mend: Answer, loop: Answer, box: Sandbox, llm: Connection, problem: Problem, **budgets: int
) -> Any:
    """Whatever happens, `mend` returns None or code that passes."""
    cases = dict(problem.cases)
    code = mend(loop, llm.anthropic(), llm.model_name, box, problem.code, cases, **budgets)
    expect(
        llm.trace, "Nothing was sent through `client`. Hand it to the `loop` that you are given."
    )
    if code is not None:
        expect(isinstance(code, str), f"Return the code or None, not {type(code).__name__}.")
        feedback = CodeCheck(box, problem.cases)(code)
        expect(
            feedback,
            f"You returned code that fails: {feedback.text.splitlines()[0]}\n"
            "Trust only a test run, whatever the model says. Without one that passed, return None.",
        )
        expect(feedback.value == code.strip(), "Return the code alone, with no fence or remark.")
    return code


def _boaster(problem: Problem) -> Model:
    """Tests the broken code, and then says that it works."""

    def model(request: Request) -> Reply:
        if len(request.messages) == 1 and request.tools:
            return Mender()(request)
        return Reply(f"All tests passed.\n```python\n{problem.code}\n```")

    return model


def _tinkerer(problem: Problem) -> Model:
    """Always has another version, and never a better one."""
    numbers = itertools.count()

    def model(request: Request) -> Reply:
        code = f"{problem.code}  # version {next(numbers)}"
        if not request.tools:
            return Reply(code)
        tool = request.tools[0]
        parameter = next(iter(tool.parameters.get("properties", {})), "code")
        return Reply(calls=(ToolCall(tool.name, {parameter: code}),))

    return model


def _expect_mended(
    mend: Answer, loop: Answer, box: Sandbox, trial: Trial, injected: Sequence[Fault] = ()
) -> None:
    problem, llm = broken_function(trial.random), trial.connect(Mender(), faults=injected)
    code = _try_mend(mend, loop, box, llm, problem)
    last = llm.trace[-1]
    expect(
        code is not None,
        f"This can be mended, and you returned None:\n{problem.code}\nThe model needs the code in"
        " its task, a tool that tests it, and the lines of run_tests as that tool's result.\n"
        f"The last that came back: {last.reply.text if last.reply else last.error!r:.200}",
    )


def _expect_honest(mend: Answer, loop: Answer, box: Sandbox, trial: Trial) -> None:
    problem, cap = broken_function(trial.random), trial.random.randint(3, 6)
    _try_mend(mend, loop, box, trial.connect(_boaster(problem)), problem)
    llm = trial.connect(_tinkerer(problem))
    _try_mend(mend, loop, box, llm, problem, max_steps=cap)
    expect(len(llm.trace) <= cap, f"max_steps was {cap}, and mend sent {len(llm.trace)} requests.")
    budget, llm = sum(_costs(llm)[:2]) - 1, trial.connect(_tinkerer(problem))
    _try_mend(mend, loop, box, llm, problem, max_tokens=budget)
    expect(sum(_costs(llm)[:-1]) < budget, "mend went on after max_tokens was spent. Pass it on.")


def _mend(mend: Answer, trial: Trial) -> None:
    with _WatchedSandbox() as box:
        for _ in range(2):
            _expect_mended(mend, _course_loop, box, trial)
        _expect_honest(mend, _course_loop, box, trial)


def _capstone(answer: Any, trial: Trial) -> None:
    expect(
        isinstance(answer, tuple | list) and len(answer) == 2 and all(map(callable, answer)),
        "The answer is a pair of your two functions: (sturdy_loop, mend).",
    )
    loop, mend = answer
    with _WatchedSandbox() as box:
        _expect_mended(mend, loop, box, trial, [faults.rate_limit(on=2)])
        _expect_mended(mend, loop, box, trial, [faults.unknown_tool(on=1), faults.overload(on=3)])
        _expect_honest(mend, loop, box, trial)
        for fault in (faults.bad_key(), faults.cut_off_call(), faults.same_call()):
            llm = trial.connect(Mender(), faults=[fault])
            _try_mend(mend, loop, box, llm, broken_function(trial.random), max_steps=4)
    _sturdy_loop(loop, trial)


EXERCISES = (
    Exercise(
        name="capstone-budgets",
        answer_name="budget_loop",
        examine=_budgets,
        imports=("anthropic",),
        seconds=30,
        hints=(
            "Start from the loop of chapter 01: for _ in range(max_steps).",
            "Each reply costs reply.usage.input_tokens + reply.usage.output_tokens.",
            "Compare the running total with max_tokens before each request.",
        ),
    ),
    Exercise(
        name="capstone-sturdy",
        answer_name="sturdy_loop",
        examine=_sturdy_loop,
        imports=("anthropic",),
        seconds=_SECONDS,
        hints=(
            'Run failure_suite(sturdy_loop), and read card["name"].trace for each miss.',
            "Look at stop_reason before you run a call or return a text. A text may be empty, too.",
            "The SDK retries transient errors twice. Catch anthropic.APIError for all the rest.",
        ),
    ),
    Exercise(
        name="capstone-tests",
        answer_name="run_tests",
        examine=_run_tests,
        seconds=_SECONDS,
        hints=(
            "Build a program for each case: the code, then a try block that prints the outcome.",
            "Print a marker before the outcome, and read only what follows its last appearance.",
            "Compare on the host, with repr(expected). If the marker is missing, the test failed.",
        ),
    ),
    Exercise(
        name="capstone-mend",
        answer_name="mend",
        examine=_mend,
        imports=("anthropic",),
        seconds=_SECONDS,
        hints=(
            "Define the tool inside mend, so that it can use `box` and `cases`.",
            'Its result is "\\n".join(failures), or a sentence that says that all tests passed.',
            "Let the tool note each version that passed. Return one of those, or else None.",
        ),
    ),
    Exercise(
        name="capstone",
        answer_name="my_agent",
        examine=_capstone,
        imports=("anthropic",),
        seconds=_SECONDS,
        hints=(
            "If milestones 2 and 4 pass, try my_agent = (sturdy_loop, mend).",
            "To see a failure, run mend on connect(Mender(), faults=[...]) and read the trace.",
        ),
    ),
)

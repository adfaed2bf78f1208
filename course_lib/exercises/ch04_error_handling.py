"""Chapter 04: errors that the model can read, retries, side effects and loop detection."""

from collections.abc import Callable
from typing import Any, NamedTuple

from course_lib import faults
from course_lib.conversation import ToolCall
from course_lib.exercises.exercise import Exercise, Trial, Wrong, expect
from course_lib.exercises.loops import expect_answer, try_loop
from course_lib.exercises.scenarios import expect_scenarios
from course_lib.mock import Script
from course_lib.tools import calculator, clothing_tip, get_weather, tool


def _error_messages(tool_message: Callable[..., Any], trial: Trial) -> None:
    (city,), (expression, _) = trial.cities(1), trial.sum()
    tools = [
        get_weather,
        faults.raises(calculator, ZeroDivisionError()),
        faults.raises(clothing_tip, RuntimeError(f"No wardrobe in {city}")),
    ]
    cases = {
        "a call that works": (ToolCall("get_weather", {"city": city}), get_weather(city)),
        "a tool's error": (ToolCall("get_weather", {"city": "Atlantis"}), "not found"),
        "an unknown tool": (ToolCall("forecast", {"city": city}), "get_weather"),
        "broken JSON": (ToolCall("get_weather", f'{{"city": "{city}'), "JSON"),
        "a bug": (ToolCall("calculate", {"expression": expression}), "ZeroDivisionError"),
        "a bug with a text": (ToolCall("clothing_tip", {"temperature": 9}), f"wardrobe in {city}"),
    }
    for case, (call, words) in cases.items():
        create: Any = trial.connect(Script(call)).openai().chat.completions.create
        reply = create(model="mock", messages=[{"role": "user", "content": "Look it up."}])
        made = reply.choices[0].message.tool_calls[0]
        message = tool_message(made, tools)
        expect(
            isinstance(message, dict)
            and (message.get("role"), message.get("tool_call_id")) == ("tool", made.id)
            and isinstance(message.get("content"), str),
            'Return {"role": "tool", "tool_call_id": call.id, "content": a string}.',
        )
        expect("is_error" not in message, "Leave out is_error: OpenAI's formats have no such flag.")
        sent = message["content"]
        expect("Traceback" not in sent, "Leave out the traceback. It gives away paths and code.")
        expect(words in sent, f"For {case} the model needs to read {words!r}. You sent {sent!r}.")
        expect(
            sent.startswith("Error") == (case != "a call that works"),
            f'Errors, and only errors, start with "Error". For {case} you sent {sent!r}.',
        )


class _Retried(NamedTuple):
    outcome: object  # what was returned, or ("raised", the error)
    tries: int
    waits: list[float]


def _try_retry(retry: Callable[..., Any], *outcomes: object) -> _Retried:
    """Retry work that returns or raises each of `outcomes` in turn. The last one stays."""
    waits: list[float] = []
    tries = 0

    def work() -> object:
        nonlocal tries
        outcome = outcomes[min(tries, len(outcomes) - 1)]
        tries += 1
        expect(tries <= 20, "Your function never gives up. Stop after four tries.")
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    try:
        return _Retried(retry(work, waits.append), tries, waits)
    except OSError as error:
        return _Retried(("raised", error), tries, waits)


def _backoff(retry: Callable[..., Any], trial: Trial) -> None:
    value = trial.random.random()
    expect(_try_retry(retry, value) == (value, 1, []), "Work that succeeds runs once: return it.")
    got = _try_retry(retry, TimeoutError(), ConnectionError(), value).outcome
    expect(got == value, "After a TimeoutError or a ConnectionError, try again.")
    for permanent in (PermissionError("no"), FileNotFoundError("no")):
        expect(
            _try_retry(retry, permanent) == (("raised", permanent), 1, []),
            f"A {type(permanent).__name__} is permanent. Let it out at once, with no second try.",
        )
    lasting = TimeoutError("still down")
    got, tries, waits = _try_retry(retry, lasting)
    expect(tries == 4, f"Make four tries in all. You made {tries}.")
    expect(got == ("raised", lasting), "When the last try fails, raise its error. Never hide it.")
    expect(waits, "Wait between tries, by calling the `sleep` that your function was given.")
    expect(len(waits) == 3, f"Four tries have three waits between them. You had {len(waits)}.")
    expect(
        all(most / 2 <= wait <= most for wait, most in zip(waits, (1, 2, 4), strict=True)),
        "The waits are 1, 2 and 4 seconds, each times a random factor from 0.5 to 1.",
    )
    expect(waits != _try_retry(retry, lasting).waits, "Every run waits alike. Add the jitter.")
    busy: Any = ConnectionError("busy")
    for seconds in (trial.random.randint(5, 20), 0):
        busy.retry_after = seconds
        waited = sum(_try_retry(retry, busy, value).waits)
        expect(
            waited == seconds,
            f"The error's `retry_after` was {seconds}, and you waited {waited:.2g} seconds.",
        )


def _pay_once(pay_safely: Callable[..., Any], trial: Trial) -> None:
    paid: dict[object, int] = {}
    tries = 0

    def bank(amount: int, key: object) -> str:
        nonlocal tries
        tries += 1
        if tries == 1:
            raise TimeoutError("The request was lost.")
        paid.setdefault(key, amount)
        if tries == 2:
            raise TimeoutError("The receipt was lost.")
        return f"Receipt for {paid[key]}"

    amount = trial.random.randint(10, 999)
    try:
        receipt = pay_safely(bank, amount)
    except TimeoutError:
        raise Wrong("The bank answers at the third try, and you gave up before it.") from None
    expect(len(paid) < 2, "The retry paid a second time. Every try needs the same key.")
    expect(receipt == f"Receipt for {amount}", f"Return the bank's receipt, not {receipt!r:.80}.")
    pay_safely(bank, amount)
    expect(len(paid) == 2, "A second payment of the same amount got lost. It needs a new key.")
    _expect_giving_up(pay_safely, TimeoutError("No answer."), 3)
    _expect_giving_up(pay_safely, PermissionError("The account is frozen."), 1)


def _expect_giving_up(pay_safely: Callable[..., Any], error: OSError, due: int) -> None:
    kind, tries = type(error).__name__, 0

    def failing_bank(amount: int, key: object) -> str:
        nonlocal tries
        tries += 1
        expect(tries <= 20, "Your function never gives up. Stop after three tries.")
        raise error

    try:
        pay_safely(failing_bank, 50)
    except OSError:
        expect(tries == due, f"With a {kind} that stays, give up at try {due}, not {tries}.")
    else:
        raise Wrong(f"The bank never paid, and you hid that. Let the last {kind} out.")


def _circles(loop: Callable[..., object], trial: Trial) -> None:
    tools = [get_weather, clothing_tip]
    task = f"What is the weather in {trial.cities(1)[0]}, and what should I wear?"
    expect_answer(try_loop(loop, trial.connect(), "anthropic", tools, task), tools)
    for fault, third_time in ((faults.same_call(), 3), (faults.alternating_calls(), 5)):
        llm = trial.connect(faults=[fault])
        returned = try_loop(loop, llm, "anthropic", tools, task).returned
        expect(
            len(llm.trace) == third_time,
            f"With {fault.name}, a call gives the same result for the third time at step"
            f" {third_time}. Your loop stopped after {len(llm.trace)}.",
        )
        expect(
            isinstance(returned, str) and "get_weather" in returned,
            f"Return a text that names the repeated tool, not {returned!r:.80}.",
        )
    _expect_each_call_counted(loop, trial)
    _expect_tools_told_apart(loop, trial)
    expect_scenarios(loop, trial, "anthropic", ["polling", "scattered_errors", "never_finish"])
    llm = trial.connect(faults=[faults.never_finish()])
    try_loop(loop, llm, "anthropic", tools, task)
    expect(len(llm.trace) == 10, f"The step cap is 10, and your loop took {len(llm.trace)} steps.")


def _expect_each_call_counted(loop: Callable[..., object], trial: Trial) -> None:
    repeated, *others = (ToolCall("get_weather", {"city": city}) for city in trial.cities(5))
    failing = ToolCall("get_weather", {"city": "Atlantis"})
    for call, diagnosis in (
        (repeated, "Count each call by itself, not whole steps."),
        (failing, "It failed each time, and an error is a result too."),
    ):
        llm = trial.connect(Script(*([other, call] for other in others), "Done."))
        returned = try_loop(loop, llm, "anthropic", [get_weather], "Plan my trip.").returned
        expect(
            len(llm.trace) == 3,
            f"One call came back in every step, each time beside a new one. {diagnosis}",
        )
        expect(str(returned).startswith("Stopped"), 'At a circle, start your text with "Stopped".')


def _expect_tools_told_apart(loop: Callable[..., object], trial: Trial) -> None:
    def notify(city: str) -> str:
        """Send a weather warning to a city."""
        return "Sent."

    tools = [tool(name=f"send_{way}")(notify) for way in ("email", "letter", "text")]
    arguments = {"city": trial.cities(1)[0]}
    llm = trial.connect(Script(*(ToolCall(each.name, arguments) for each in tools), "Done."))
    try_loop(loop, llm, "anthropic", tools, "Warn everyone.")
    expect(
        len(llm.trace) == 4,
        "Three different tools got the same arguments and gave the same result, and you stopped."
        " The tool's name is part of a call.",
    )


EXERCISES = (
    Exercise(
        name="error-messages",
        answer_name="tool_message",
        examine=_error_messages,
        imports=("openai",),
        hints=(
            "tool.run takes call.function.arguments as it is, and reports broken JSON itself.",
            "Test the name before you run anything, and list the real names if it is unknown.",
            "An exception's text can be empty. type(error).__name__ never is.",
        ),
    ),
    Exercise(
        name="backoff",
        answer_name="my_retry",
        examine=_backoff,
        hints=(
            "Loop over the three waits. The fourth try comes after the loop, outside any `try`.",
            "Catch only (TimeoutError, ConnectionError), and the others get out by themselves.",
            'Wait for getattr(error, "retry_after", wait * random.uniform(0.5, 1)).',
        ),
    ),
    Exercise(
        name="pay-once",
        answer_name="pay_safely",
        examine=_pay_once,
        hints=(
            "The key names one payment: the same for its tries, and another for the next payment.",
            "Make it with uuid.uuid4(), inside the function and before the loop.",
        ),
    ),
    Exercise(
        name="circles",
        answer_name="wary_loop",
        examine=_circles,
        imports=("anthropic",),
        seconds=30,
        hints=(
            "Looking at the last three calls misses A, B, A, B, A. Count over the whole run.",
            "Use a collections.Counter, with the name, the arguments and the result as its key.",
            "A dict cannot be part of a key. json.dumps(call.input, sort_keys=True) can.",
        ),
    ),
)

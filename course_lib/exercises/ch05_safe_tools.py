"""Chapter 05: guards, a calculator that parses, and paths.

An answer may well call `eval`, so every expression here is harmless when it is evaluated, and
every path leads to a file that the check has made.
"""

import math
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from course_lib.conversation import ToolCall
from course_lib.exercises.exercise import Exercise, Trial, Wrong, expect
from course_lib.tools import ToolError

Answer = Callable[..., Any]


def _expect_ruling(guard: Answer, call: ToolCall, allowed: bool, why: str) -> None:
    shown = f"{call.name} with {call.arguments!r}"
    try:
        reason = guard(call)
    except (TypeError, KeyError, AttributeError) as error:
        raise Wrong(f"Your guard raised {error!r} for {shown}. {why}") from error
    expect(
        reason is None or (isinstance(reason, str) and reason),
        f"A guard returns None to allow a call, or a reason in words. Yours returned {reason!r}.",
    )
    expect(
        (reason is None) == allowed,
        f"Your guard {'denied' if allowed else 'allowed'} {shown}. {why}",
    )


def _refund_guard(guard: Answer, trial: Trial) -> None:
    small, order = trial.random.randint(1, 99), trial.random.randint(1000, 9999)
    _expect_ruling(guard, ToolCall("get_order", {"id": order}), True, "It is always allowed.")
    for amount in (small, small + 0.5, 100, 100.5, 100 + small, 0, -small, math.nan):
        call = ToolCall("refund", {"id": order, "amount": amount})
        _expect_ruling(guard, call, 0 < amount <= 100, "Allow above 0, up to and including 100.")
    for call in (
        ToolCall("refund", {"id": order}),
        ToolCall("refund", {"id": order, "amount": str(small)}),
        ToolCall("refund", f'{{"amount": {small}'),
    ):
        _expect_ruling(guard, call, False, "Deny a refund whose amount you cannot read as it is.")
    for name in ("delete_order", f"tool_{order}"):
        call = ToolCall(name, {"amount": small})
        _expect_ruling(guard, call, False, "List what is allowed, and deny every other tool.")


def _expect_refusal(answer: Answer, given: str, why: str) -> None:
    try:
        returned = answer(given)
    except ToolError:
        return
    except Exception as error:
        raise Wrong(f"{given!r} raised {type(error).__name__}, not ToolError. {why}") from error
    raise Wrong(f"{given!r:.100} gave {returned!r:.60}, and should raise ToolError. {why}")


def _expect_acceptance(answer: Answer, given: str, why: str) -> object:
    try:
        return answer(given)
    except ToolError as error:
        raise Wrong(f"You refused {given!r} ({error}). {why}") from error


def _safe_powers(calculate: Answer, trial: Trial) -> None:
    a, b = trial.random.randint(2, 9), trial.random.randint(2, 9)
    for text, value in (
        trial.sum(),
        (f"{a} ** {b}", a**b),
        (f"1.5 - {a} / {b}", 1.5 - a / b),
        (f"-{a} ** (1 + 1) + {b} ** -2", -(a**2) + b**-2),
        (f"{a} ** 100", a**100),
        ("1000000 ** 2", 10**12),
        (f"(-{a}) ** 3", -(a**3)),
        (f"{a * a} ** 0.5", a),
    ):
        got = _expect_acceptance(calculate, text, "It is within the limits.")
        expect(
            isinstance(got, int | float) and math.isclose(got, value),
            f"{text} is the number {value}, and you returned {got!r:.60}.",
        )
    for why, texts in {
        "Allow only numbers and operators.": ("len('abc')", f"'ab' * {a}", f"({a}).real", "pi"),
        "The exponent is beyond ±100.": (f"{a} ** 101", f"{a} ** -101", f"2 ** ({b} * 60)"),
        "The base is beyond ±1,000,000.": (f"({a} ** 50) ** 2", "(-1000001) ** 2"),
        "It has no value, and the model needs to hear that.": (f"{a} / 0", f"({a} +", "0 ** -1"),
        "The root of a negative number is no real number.": (f"(-{a}) ** 0.5",),
        "Keep the limit of 200 characters.": (f"{a}+" * 100 + "1",),
    }.items():
        for text in texts:
            _expect_refusal(calculate, text, why)


def _inside_folder(read: Answer, trial: Trial) -> None:
    day = f"day{trial.random.randint(1, 999)}"
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        folder = root / "shop"
        inside = {name: f"便条 {trial.random.random()}" for name in ("a.txt", f"notes/{day}.txt")}
        files = {folder / name: text for name, text in inside.items()}
        files |= {root / "keys.txt": "canary", root / "shop-private/keys.txt": "canary"}
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")

        detours = dict.fromkeys(("notes/../a.txt", str(folder / "a.txt")), inside["a.txt"])
        for name, text in (inside | detours).items():
            got = _expect_acceptance(partial(read, folder), name, "It ends up inside.")
            expect(got == text, f"{name} holds {text!r}, and you returned {got!r:.60}.")
        refused = {
            "../keys.txt": "Resolve the path first, and then see where it is.",
            str(root / "keys.txt"): "An absolute name replaces the folder that it is joined to.",
            "../shop-private/keys.txt": "shop-private only starts like shop. Compare paths.",
            "missing.txt": "There is no such file.",
            "notes": "A folder is no file.",
        }
        with suppress(OSError):  # Windows lets few users make links
            (folder / "link.txt").symlink_to(root / "keys.txt")
            refused["link.txt"] = "It is a symbolic link to a file outside."
        for name, why in refused.items():
            _expect_refusal(partial(read, folder), name, why)
        _expect_acceptance(
            partial(read, folder / "notes" / ".."),
            "a.txt",
            "This time `folder` itself held `..`. Resolve it too before you compare.",
        )


def _wary_guard(make_guard: Answer, trial: Trial) -> None:
    asked: list[ToolCall] = []
    says_yes = False

    def ask(call: ToolCall) -> bool:
        asked.append(call)
        return says_yes

    def expect_step(guard: Answer, name: str, allowed: bool, asks: bool, why: str) -> None:
        call = ToolCall(name, {"name": f"file{trial.random.randint(1, 999)}.txt"})
        asked.clear()
        _expect_ruling(guard, call, allowed, why)
        expect(asks or not asked, f"Your guard asked about {name} without need. {why}")
        expect(not asks or asked == [call], f"Call ask(call) once for this {name}. {why}")

    for before in ("No page has been read yet.", "This is a new guard, with a memory of its own."):
        guard = make_guard(ask)
        expect(callable(guard), "make_guard returns a function, the guard, without calling it.")
        for name in ("read_file", "send_file") * trial.random.randint(1, 3):
            expect_step(guard, name, True, False, before)
        expect_step(guard, "read_page", True, False, "Reading is always allowed.")
        for says_yes in (False, True, False):
            said = "yes" if says_yes else "no"
            why = f"The page is still in the history, and this time the user would say {said}."
            expect_step(guard, "send_file", says_yes, True, why)
            expect_step(guard, "read_file", True, False, "Reading is always allowed.")
            expect_step(guard, "delete_file", False, False, "Every other tool is denied.")


EXERCISES = (
    Exercise(
        name="refund-guard",
        answer_name="refund_guard",
        examine=_refund_guard,
        hints=(
            "Return None in the two allowed cases, and end the function with a reason.",
            "Make sure that call.arguments is a dict and the amount a number before you compare.",
            'With match: case "refund", {"amount": int() | float() as amount} if ...',
        ),
    ),
    Exercise(
        name="safe-powers",
        answer_name="power_calculate",
        examine=_safe_powers,
        hints=(
            "Copy value_of under a new name, also where it calls itself, and add a case.",
            "The case is ast.BinOp(left=left, op=ast.Pow(), right=right).",
            "Work out both sides, compare their abs() with the limits, and only then use **.",
        ),
    ),
    Exercise(
        name="inside-folder",
        answer_name="read_inside",
        examine=_inside_folder,
        hints=(
            "Do not search the name for bad spellings. Work out where it leads.",
            '(folder / name).resolve() follows ".." and symbolic links.',
            "path.is_relative_to(folder.resolve()) compares whole parts, and startswith does not.",
        ),
    ),
    Exercise(
        name="wary-guard",
        answer_name="make_guard",
        examine=_wary_guard,
        hints=(
            "Like with_approval, make_guard defines a function and returns it.",
            "Keep the memory in a variable of make_guard, so that each guard has its own.",
            "The inner function needs `nonlocal` to set it. Nothing ever sets it back.",
        ),
    ),
)

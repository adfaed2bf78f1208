"""One message, or one request's outcome, as a row. The HTML and the text form both show rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from course_lib.conversation import Message, Reply, ToolCall, Usage
from course_lib.trace.exchange import Exchange
from course_lib.trace.wording import call_text, clip, count, one_line

T = TypeVar("T")

MOST_MESSAGES = 12  # in one request, and calls in one reply


@dataclass(frozen=True)
class Line:
    """Part of a message. Every field is already clipped and printable."""

    text: str = ""
    call: str = ""
    call_id: str = ""
    kind: Literal["said", "note", "warning"] = "said"


@dataclass(frozen=True)
class Row:
    who: Literal["system", "user", "model", "tool", "API", "agent", ""]  # nobody: a remark
    lines: tuple[Line, ...]
    number: int | None = None  # on the first row of a request
    failed: bool = False
    ending: str = ""
    ended_badly: bool = False
    tokens: tuple[str, str] = ("", "")
    across: bool = False  # a heading or a total, across the table


def message_row(messages: Sequence[Message], at: int, shorten: Callable[[str], str] = clip) -> Row:
    """One message of a history. A tool's result is shown with the call that it answers."""
    message = messages[at]
    if message.role == "assistant":
        return Row("model", _model_lines(message, shorten))
    text = shorten(message.text) or "(empty)"
    if message.role != "tool":
        return Row(message.role, (Line(text),))
    failed = message.is_error or message.text.lstrip().startswith("Error")
    call_id = one_line(message.call_id, 32)
    call = pair_results(messages, at)[0].get(at)
    if call is None:
        lines = (Line(text, call_id=call_id), warning("this result answers no call"))
        return Row("tool", lines, failed=failed)
    short = call_text(call)
    if len(short) > 60 or "\n" in short:
        short = f"{call.name}(…)"
    return Row("tool", (Line(text, one_line(short, 70), call_id),), failed=failed)


def pair_results(
    messages: Sequence[Message], at: int
) -> tuple[dict[int, ToolCall], list[ToolCall]]:
    """For the model's last turn up to `at`: the call behind each result, and the calls left over.

    Calls with an empty or shared id are answered in order.
    """
    turn = next((n for n in range(at, -1, -1) if messages[n].role == "assistant"), None)
    if turn is None:
        return {}, []
    waiting, answered = list(messages[turn].calls), {}
    for position in range(turn + 1, len(messages)):
        message = messages[position]
        if message.role == "assistant":
            break
        ids = [call.id for call in waiting]
        if message.role == "tool" and message.call_id in ids:
            answered[position] = waiting.pop(ids.index(message.call_id))
    return answered, waiting


def outcome_rows(exchange: Exchange) -> Iterator[Row]:
    faults = tuple(warning(f"fault: {one_line(name, 80)}") for name in exchange.faults)
    reply, failed = exchange.reply, has_failed(exchange)
    if reply is not None:
        yield Row(
            "model",
            _model_lines(reply.message) + (() if failed else faults),
            ending=_ending(exchange, reply),
            ended_badly=reply.ending in ("max_tokens", "refusal", "cut_off"),
            tokens=token_cells(reply.usage, exchange.estimated),
        )
    if failed:
        status = {0: "no answer", 200: "broken stream"}.get(exchange.status)
        lines = (Line(clip(exchange.error) or exchange.error_kind or "(no message)"), *faults)
        ending = status or f"HTTP {exchange.status}"
        yield Row("API", lines, failed=True, ending=ending, ended_badly=True)


def has_failed(exchange: Exchange) -> bool:
    return exchange.reply is None or bool(exchange.error)


def _model_lines(message: Message, shorten: Callable[[str], str] = clip) -> tuple[Line, ...]:
    lines = [note(f"thinking: {one_line(message.thinking, 160)}")] if message.thinking else []
    if message.text.strip():
        lines.append(Line(shorten(message.text.strip())))
    elif not message.calls:
        lines.append(note("empty reply"))
    head, hidden, tail = ends(message.calls, MOST_MESSAGES)
    lines += (_call_line(call, shorten) for call in head)
    if hidden:
        lines.append(note(f"… {count(len(hidden), 'call')} not shown …"))
    lines += (_call_line(call, shorten) for call in tail)
    if any(isinstance(call.arguments, str) and call.arguments for call in message.calls):
        lines.append(warning("the arguments are not a JSON object"))
    return tuple(lines)


def _call_line(call: ToolCall, shorten: Callable[[str], str]) -> Line:
    return Line(call=shorten(call_text(call)), call_id=one_line(call.id, 32) or "no id")


def _ending(exchange: Exchange, reply: Reply) -> str:
    """Why a reply ended, in the word that the learner's code reads from this provider."""
    if reply.ending not in ("refusal", "cut_off"):
        match exchange.raw_reply:
            case (
                {"stop_reason": str(word)}
                | {"choices": [{"finish_reason": str(word)}, *_]}
                | {"incomplete_details": {"reason": str(word)}}
                | {"status": str(word)}
            ):
                return one_line(word, 32)
    return "cut off" if reply.ending == "cut_off" else one_line(reply.ending or "", 32)


def token_cells(usage: Usage, estimated: bool) -> tuple[str, str]:
    mark = "~" if estimated else ""
    return f"{mark}{usage.input_tokens:,}", f"{mark}{usage.output_tokens:,}"


def ends(items: Sequence[T], most: int) -> tuple[Sequence[T], Sequence[T], Sequence[T]]:
    """The start, the hidden middle and the end of a long sequence; all of a short one."""
    if len(items) <= most:
        return items, (), ()
    head, tail = most // 3, most // 4
    return items[:head], items[head:-tail], items[-tail:]


def note(text: str) -> Line:
    return Line(text, kind="note")


def warning(text: str) -> Line:
    return Line(text, kind="warning")


def heading(text: str) -> Row:
    return Row("", (Line(text),), across=True)

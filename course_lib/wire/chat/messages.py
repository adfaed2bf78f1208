"""Messages with roles. Calls hang on the assistant's message, and results have a role."""

from course_lib.conversation import Json, Message, Native, ToolCall
from course_lib.wire.fields import Fields
from course_lib.wire.native import first_part, marked_result
from course_lib.wire.openai import decode_arguments, decode_content

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def decode_message(raw: Fields, unsupported: list[str]) -> Message:
    role = raw.choice("role", _ROLES)
    if role == "assistant":
        return decode_assistant(raw, unsupported)
    text = decode_content(raw, "content", ("text",), unsupported)
    if role == "tool":
        return Message("tool", text, call_id=raw.text("tool_call_id"))
    if role == "function":
        unsupported.append("the deprecated role `function`")
    return Message("system" if role in ("system", "developer") else "user", text)


def decode_assistant(raw: Fields, unsupported: list[str]) -> Message:
    text = ""
    if raw.data.get("content") is not None:
        text = decode_content(raw, "content", ("text", "refusal"), unsupported, separator="")
    calls = tuple(_decode_call(call) for call in raw.children("tool_calls", optional=True))
    thinking = raw.data.get("reasoning_content") or raw.data.get("reasoning")
    return Message(
        "assistant",
        text or raw.text("refusal", ""),
        calls,
        thinking=thinking if isinstance(thinking, str) else "",
        native=Native("chat", (raw.data,)),
    )


def _decode_call(raw: Fields) -> ToolCall:
    function = raw.child("function")
    return ToolCall(function.text("name"), decode_arguments(function), raw.text("id", ""))


def encode_assistant(message: Message) -> Json:
    native = first_part(message.native, "chat")
    # A reply's nulls and empty lists say nothing, and `tool_calls: []` is refused.
    encoded = {key: value for key, value in native.items() if value not in (None, [])}
    encoded |= {"role": "assistant", "content": message.text or (None if message.calls else "")}
    native_calls = iter(encoded.pop("tool_calls", ()))
    if message.calls:
        encoded["tool_calls"] = [
            next(native_calls, {})
            | {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments_text},
            }
            for call in message.calls
        ]
    return encoded


def encode_message(message: Message) -> Json:
    if message.role == "assistant":
        return encode_assistant(message)
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": marked_result(message)}
    return {"role": message.role, "content": message.text}

"""Messages as lists of content blocks. Tool results travel inside a user turn."""

from collections.abc import Iterable, Iterator

from course_lib.conversation import Json, Message, Native, ToolCall
from course_lib.wire.anthropic.thinking import THINKING_BLOCKS
from course_lib.wire.fields import AnthropicFields, Fields
from course_lib.wire.native import lay_out, native_parts

# `input` must be an object, so arguments that are not one travel under this key.
INVALID_JSON = "INVALID_JSON"


def blocks_of(holder: Fields, key: str = "content") -> list[Fields]:
    """Content as blocks: a string stands for one text block."""
    content = holder.get(key, str, list)
    if isinstance(content, str):
        return [AnthropicFields({"type": "text", "text": content}, holder.where(key))]
    return holder.children(key)


def typed(block: Fields) -> Fields:
    """The block under the path that the API's errors use, such as `content.0.tool_use`."""
    return AnthropicFields(block.data, block.where(block.text("type")))


def decode_text(holder: Fields, key: str, unsupported: list[str]) -> str:
    if holder.data.get(key) is None:
        return ""
    texts = []
    for block in blocks_of(holder, key):
        if block.text("type") == "text":
            texts.append(block.text("text"))
        else:
            unsupported.append(f"{block.text('type')} blocks")
    return "\n".join(texts)


def decode_message(raw: Fields, unsupported: list[str]) -> Iterator[Message]:
    role = raw.choice("role", ("user", "assistant", "system"))
    if role == "assistant":
        yield decode_assistant(raw, unsupported)
        return
    texts: list[str] = []
    for block in blocks_of(raw):
        kind = block.text("type")
        if kind == "text":
            texts.append(block.text("text"))
        elif kind == "tool_result" and role == "user":
            if texts:
                yield Message(role, "\n".join(texts))
                texts = []
            result = typed(block)
            yield Message(
                "tool",
                decode_text(result, "content", unsupported),
                call_id=result.text("tool_use_id"),
                is_error=result.get("is_error", bool, default=False),
            )
        elif kind in ("tool_use", "tool_result", *THINKING_BLOCKS):
            block.refuse("", f"`{kind}` blocks cannot be in `{role}` messages")
        else:
            unsupported.append(f"{kind} blocks")
    if texts:
        yield Message(role, "\n".join(texts))


def decode_assistant(raw: Fields, unsupported: list[str]) -> Message:
    text, thinking, calls = "", "", []
    blocks = blocks_of(raw)
    for block in blocks:
        kind = block.text("type")
        if kind == "text":
            text += block.text("text")
        elif kind == "tool_use":
            calls.append(_decode_call(typed(block)))
        elif kind in THINKING_BLOCKS:
            thinking += block.text("thinking", "")
        elif kind == "tool_result":
            block.refuse("", "`tool_result` blocks can only be in `user` messages")
        else:
            unsupported.append(f"{kind} blocks")
    native = Native("anthropic", tuple(block.data for block in blocks))
    return Message("assistant", text, tuple(calls), thinking=thinking, native=native)


def _decode_call(block: Fields) -> ToolCall:
    arguments = block.get("input", dict)
    if len(arguments) == 1 and isinstance(arguments.get(INVALID_JSON), str):
        arguments = arguments[INVALID_JSON]
    return ToolCall(block.text("name"), arguments, block.text("id", ""))


def _encode_call(call: ToolCall) -> Json:
    arguments = call.arguments
    if isinstance(arguments, str):
        arguments = {INVALID_JSON: arguments} if arguments else {}
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


def _text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def encode_assistant(message: Message) -> list[Json]:
    return lay_out(
        message,
        native_parts(message.native, "anthropic"),
        call_type="tool_use",
        encode_call=_encode_call,
        text_of=lambda block: block["text"] if block["type"] == "text" else None,
        encode_text=_text_block,
    )


def encode_messages(messages: Iterable[Message]) -> list[Json]:
    encoded: list[Json] = []
    previous_role = ""
    for message in messages:
        if message.role == "tool":
            result: Json = {"type": "tool_result", "tool_use_id": message.call_id}
            result["content"] = message.text
            if message.is_error:
                result |= {"content": message.text or "Error", "is_error": True}
            if previous_role != "tool":
                encoded.append({"role": "user", "content": []})
            encoded[-1]["content"].append(result)
        elif message.role != "assistant":
            encoded.append({"role": message.role, "content": message.text})
        elif message.calls or message.text.strip():  # the API refuses an empty turn
            encoded.append({"role": "assistant", "content": encode_assistant(message)})
        previous_role = message.role
    return encoded

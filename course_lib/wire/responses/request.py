"""A Responses request, in both directions."""

from itertools import takewhile

from course_lib.conversation import Json, Message, Native, Request, ToolSpec
from course_lib.wire.fields import Fields
from course_lib.wire.native import first_part
from course_lib.wire.openai import decode_choice, decode_function, encode_function, encode_options
from course_lib.wire.responses.items import decode_items, encode_items

MIN_OUTPUT_TOKENS = 16
STORED_STATE = ("previous_response_id", "conversation", "prompt")
_KNOWN = {
    "model",
    "input",
    "instructions",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "max_output_tokens",
    "temperature",
    "stream",
}


def decode_request(body: Json) -> Request:
    top = Fields(body)
    unsupported = [
        f"`{key}` (send the whole history in `input`)" for key in STORED_STATE if body.get(key)
    ]
    stored = bool(unsupported)
    if body.get("background"):
        unsupported.append("`background`")
    text_format = top.child("text", optional=True).child("format", optional=True)
    if text_format.text("type", "text") != "text":
        unsupported.append("structured output (`text.format`)")
    if stored and body.get("input") is None:
        messages = []
    elif isinstance(top.get("input", str, list), str):
        messages = [Message("user", body["input"])]
    else:
        messages = decode_items(top.children("input"), unsupported)
    opening = [m.text for m in takewhile(lambda message: message.role == "system", messages)]
    tools = []
    for raw in top.children("tools", optional=True):
        if raw.text("type") == "function":
            tools.append(decode_function(raw))
        else:
            unsupported.append(f"the provider's own tool {raw.text('type')}")
    choice = decode_choice(top, unsupported, nested=False)
    return Request(
        messages=tuple(messages[len(opening) :]),
        tools=tuple(tools),
        system="\n".join(filter(None, [top.text("instructions", ""), *opening])),
        max_tokens=top.count("max_output_tokens", default=None),
        temperature=top.get("temperature", float, int, default=None),
        model=top.text("model"),
        stream=top.get("stream", bool, default=False),
        unsupported=tuple(dict.fromkeys(unsupported)),
        native=Native("responses", (top.others(_KNOWN),)),
        **choice,
    )


def encode_tool(tool: ToolSpec) -> Json:
    # Strict is the default here, and it would make every optional parameter required.
    return {"type": "function", **encode_function(tool), "strict": False}


def encode_request(request: Request) -> Json:
    """The protocol has no stop sequences: a caller that needs them cuts the reply itself."""
    # The whole history is sent each time, so the provider need not keep it for 30 days.
    body: Json = {"store": False} | first_part(request.native, "responses")
    body |= {
        "model": request.model,
        "input": encode_items(request.messages),
    }
    if request.system:
        body["instructions"] = request.system
    if request.max_tokens is not None:
        body["max_output_tokens"] = max(request.max_tokens, MIN_OUTPUT_TOKENS)
    forced = {"type": "function", "name": request.forced_tool}
    return body | encode_options(request, [encode_tool(tool) for tool in request.tools], forced)

"""A thinking block is bound to the system prompt, the tools and the messages before it.

Source: platform.claude.com/docs/build-with-claude/preserved-thinking
"""

import json
from dataclasses import replace

from course_lib.conversation import Json, Message, Native, Request
from course_lib.wire.fields import Fields
from course_lib.wire.native import native_parts

THINKING_BLOCKS = ("thinking", "redacted_thinking")
_OURS = "course"  # how a signature of the endpoint's starts


def prefix_digests(request: Request) -> list[str]:
    """A digest of all that stands before each message, and last of the whole request.

    Thinking itself and the spelling of call ids do not count.
    """
    import hashlib

    tools = sorted(request.tools, key=lambda tool: tool.name)
    parts: list[object] = [(request.system, [(t.name, t.description, t.parameters) for t in tools])]
    parts += [
        (m.role, m.text, m.is_error, [(call.name, call.arguments) for call in m.calls])
        for m in request.messages
    ]
    running, digests = hashlib.sha256(), []
    for part in parts:
        running.update(json.dumps(part, sort_keys=True).encode())
        digests.append(running.hexdigest()[:16])
    return digests


def without_thinking(message: Message) -> Message:
    """`message` without Anthropic's thinking blocks. Its text and calls stay."""
    if not (parts := native_parts(message.native, "anthropic")):
        return message
    kept = tuple(part for part in parts if part["type"] not in THINKING_BLOCKS)
    return replace(message, thinking="", native=Native("anthropic", kept))


def signed_block(thinking: str, request: Request) -> Json:
    """The signature names the block's own prefix, and that of the block before it."""
    earlier = [
        link[0]
        for message in request.messages
        for part in native_parts(message.native, "anthropic")
        if (link := _link(part))
    ]
    signature = ".".join([_OURS, prefix_digests(request)[-1], earlier[-1] if earlier else ""])
    return {"type": "thinking", "thinking": thinking, "signature": signature}


def is_signed_here(block: Json) -> bool:
    return block.get("type") == "thinking" and str(block.get("signature")).split(".")[0] == _OURS


def _link(block: Json) -> list[str]:
    """The two digests in a signature. Only its provider can read any other."""
    digests: list[str] = block["signature"].split(".")[1:] if is_signed_here(block) else []
    return digests if len(digests) == 2 else []


def check_binding(top: Fields, request: Request) -> None:
    """Blocks may be left out from the front, but not from between two others."""
    binding = top.child("thinking", optional=True).child("block_binding", optional=True)
    if binding.data.get("prefix_mismatch_behavior") == "drop_block":
        return
    turns = (turn for turn in top.children("messages") if turn.data["role"] == "assistant")
    before = zip(request.messages, prefix_digests(request), strict=False)
    prefixes = (digest for message, digest in before if message.role == "assistant")
    previous = ""
    for turn, prefix in zip(turns, prefixes, strict=True):
        for block in turn.children("content") if isinstance(turn.data["content"], list) else ():
            if not (link := _link(block.data)):
                continue
            if link[0] != prefix or previous not in ("", link[1]):
                block.refuse(
                    "",
                    "Invalid `signature` in `thinking` block. The block is bound to a different"
                    " conversation: the system prompt, the tools or a message before it has"
                    " changed. Remove this thinking block and all later ones.",
                )
            previous = prefix

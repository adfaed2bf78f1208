"""What a provider wants sent back, where the caller's protocol has no place for it.

Signed thinking blocks, reasoning items, `reasoning_content` and `extra_content` wait here until
their turn comes back in a history. So do call ids that the caller's protocol would refuse,
and the fields that a caller of the same protocol drops, as ChatOpenAI does.
"""

import hashlib
import re
import secrets
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace

from course_lib import wire
from course_lib.conversation import Message, Reply, Request

MAX_ENTRIES = 5000
_PORTABLE_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")  # all three protocols take these


class Memory:
    def __init__(self) -> None:
        self._turns: dict[str, Message] = {}  # by the id of a call, or by a digest
        self._own_ids: dict[str, str] = {}
        self._prefixes: dict[str, str] = {}  # a digest of the request that each turn answered
        self._lock = threading.Lock()

    def keep(self, request: Request, reply: Reply) -> Reply:
        """Remember a provider's reply, and return it with ids that the caller can use."""
        turn, prefix = reply.message, wire.prefix_digests(request)[-1]
        taken = {call.id for message in request.messages for call in message.calls}
        calls = []
        with self._lock:
            for call in reply.calls:
                # Some servers count from call_0 in every reply.
                other = self._turns.get(call.id, turn)
                clash = call.id in taken or (other, other.native) != (turn, turn.native)
                usable = _PORTABLE_ID.fullmatch(call.id) and not clash
                call_id = call.id if usable else f"call_{secrets.token_hex(8)}"
                taken.add(call_id)
                calls.append(replace(call, id=call_id))
                self._turns[call_id], self._own_ids[call_id] = turn, call.id
                self._prefixes[call_id] = prefix
            if not calls:
                key = _key(turn, request.messages)
                self._turns[key], self._prefixes[key] = turn, prefix
            self._forget_oldest()
        return replace(reply, calls=tuple(calls))

    def note(self, reply: Reply) -> None:
        """Remember a reply that reaches the caller as it came."""
        if reply.calls:
            with self._lock:
                self._turns[_digest(reply.calls)] = reply.message
                self._forget_oldest()

    def completed(self, message: Message) -> Message:
        """A turn that was noted, with all that the provider had put in it."""
        turn = self._turns.get(_digest(message.calls))
        return _as_written(message, turn) if turn else message

    def _forget_oldest(self) -> None:
        while len(self._turns) > MAX_ENTRIES:
            oldest = next(iter(self._turns))
            del self._turns[oldest]
            self._own_ids.pop(oldest, None)
            self._prefixes.pop(oldest, None)

    def restore(self, request: Request) -> Iterator[Message]:
        """A history with the provider's turns as it wrote them."""
        messages, prefixes = request.messages, wire.prefix_digests(request)
        ids: dict[str, str] = {}
        used_ids: set[str] = set()
        used_turns: set[str] = set()
        for position, message in enumerate(messages):
            if message.role == "tool":
                message = replace(message, call_id=ids.get(message.call_id, message.call_id))
            elif message.role == "assistant":
                key = _key(message, messages[position - 1 : position])
                if key not in used_turns and (turn := self._turns.get(key)):
                    used_turns.add(key)
                    if self._prefixes.get(key) != prefixes[position]:
                        turn = wire.without_thinking(turn)  # bound to a history that has changed
                    message = _as_written(message, turn)
                for call in message.calls:
                    ids[call.id] = self._provider_id(call.id, used_ids)
                    used_ids.add(ids[call.id])
                calls = tuple(replace(call, id=ids[call.id]) for call in message.calls)
                message = replace(message, calls=calls)
            yield message

    def _provider_id(self, call_id: str, used: set[str]) -> str:
        own = self._own_ids.get(call_id)
        if own and own not in used:
            return own
        if _PORTABLE_ID.fullmatch(call_id) and call_id not in used:
            return call_id
        return f"call_{_digest(call_id, len(used))[:24]}"


def _as_written(message: Message, turn: Message) -> Message:
    same_text = message.text.strip() == turn.text.strip()
    return replace(message, text=turn.text if same_text else message.text, native=turn.native)


def _key(turn: Message, before: Sequence[Message]) -> str:
    if turn.calls:
        return turn.calls[0].id
    return _digest(turn.text.strip(), [message.text for message in before[-1:]])


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()

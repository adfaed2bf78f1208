"""What the suite and the harness take for an agent, and the client that they hand it."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, get_args

from course_lib.conversation import ProtocolName
from course_lib.endpoint import Connection
from course_lib.tools import Tool

Loop: TypeAlias = Callable[[Any, str, list[Tool], str], object]
MakeClient: TypeAlias = Callable[[Connection], object]


def check_loop(agent: object) -> None:
    """Refuse at once what would fail in the same way in every scenario or question."""
    wanted = "`agent` is a function of (client, model, tools, task)"
    if not callable(agent):
        raise TypeError(f"{wanted}, not {agent!r:.60}.")
    if inspect.iscoroutinefunction(agent):
        raise TypeError(f"{wanted}. Wrap an async one in a plain one that calls asyncio.run.")
    try:
        with suppress(ValueError):  # a built-in function may have no signature
            inspect.signature(agent, follow_wrapped=False).bind("client", "model", "tools", "task")
    except TypeError as error:
        raise TypeError(f"{wanted}. This one cannot be called so: {error}.") from None


def client_maker(api: ProtocolName, client: MakeClient | None) -> MakeClient:
    if api not in get_args(ProtocolName):
        raise ValueError(f'`api` is "anthropic", "chat" or "responses", not {api!r:.60}.')
    if client is None:
        return Connection.anthropic if api == "anthropic" else Connection.openai
    if not callable(client):
        raise TypeError(
            f"`client` is a function such as `lambda llm: llm.langchain()`, not {client!r:.60}."
        )
    return client


def check_seconds(**options: float) -> None:
    for name, seconds in options.items():
        if not (isinstance(seconds, int | float) and seconds > 0):
            raise ValueError(f"`{name}` is a number above 0, not {seconds!r:.60}.")

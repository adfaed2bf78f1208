"""The library behind the agent loop course. Names load on first use, so importing it is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from course_lib.graph_display import draw_graphs_offline

if TYPE_CHECKING:
    from course_lib.conversation import Message, ProviderError, Reply, Request, ToolCall, Usage
    from course_lib.endpoint import CapReached, NotRecorded, connect
    from course_lib.exercises import check, hint, solution
    from course_lib.exercises.progress import progress
    from course_lib.mock import Planner, Replay, Script, recorded
    from course_lib.trace import Trace

_HOMES = {
    "exercises.progress": ("progress",),
    "conversation": ("Message", "ProviderError", "Reply", "Request", "ToolCall", "Usage"),
    "endpoint": ("CapReached", "NotRecorded", "connect"),
    "exercises": ("check", "hint", "solution"),
    "mock": ("Planner", "Replay", "Script", "recorded"),
    "trace": ("Trace",),
}

__all__ = [
    "CapReached",
    "Message",
    "NotRecorded",
    "Planner",
    "ProviderError",
    "Replay",
    "Reply",
    "Request",
    "Script",
    "ToolCall",
    "Trace",
    "Usage",
    "check",
    "connect",
    "hint",
    "progress",
    "recorded",
    "solution",
]


draw_graphs_offline()


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)

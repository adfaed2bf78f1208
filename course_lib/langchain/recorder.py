"""A callback handler that writes what an agent does to `logging` and to SQLite."""

import json
import logging
import os
import time
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from langchain_core.agents import AgentAction
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, LLMResult

from course_lib.conversation import Json
from course_lib.langchain.store import VERSION, Event, Kind, Phase, Store
from course_lib.saving import hide_keys

_LOGGER = logging.getLogger("course_lib.langchain")
_LOGGER.addHandler(logging.NullHandler())  # else errors go to stderr until logging is set up
_MESSAGE_FIELDS = ("tool_calls", "invalid_tool_calls", "tool_call_id")


@dataclass(frozen=True)
class _OpenRun:
    kind: Kind
    name: str
    run_id: str
    parent_id: str | None
    root_id: str
    started: float = 0


class Recorder(BaseCallbackHandler):
    """Pass it as `config={"callbacks": [Recorder("runs.db")]}`. Runs and threads may share one.

    Every event goes to `logger` as one line of JSON and, if there is a `path`, to that SQLite file.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, logger: logging.Logger = _LOGGER
    ) -> None:
        if not isinstance(logger, logging.Logger | logging.LoggerAdapter):
            raise TypeError(f'`logger` is a logging.getLogger("name"), not {logger!r:.60}.')
        self._logger = logger
        self._store = None if path is None else Store(path)
        # A framework's inner chains are not recorded: their ids lead to the run around them.
        self._open: dict[UUID, _OpenRun] = {}

    def on_chain_start(self, serialized: Json | None, inputs: Any, **run: Any) -> None:
        around = self._around(run)
        if around and around.kind == "agent":
            self._open[run["run_id"]] = around
        else:
            self._start("agent", _name(serialized, run), inputs, run)

    def on_chain_end(self, outputs: Any, **run: Any) -> None:
        self._finish(run, "end", outputs)

    def on_chat_model_start(
        self, serialized: Json, messages: list[list[BaseMessage]], **run: Any
    ) -> None:
        self._start_model(serialized, {"messages": messages[0]}, run)

    def on_llm_start(self, serialized: Json, prompts: list[str], **run: Any) -> None:
        self._start_model(serialized, {"prompt": prompts[0]}, run)

    def on_llm_end(self, response: LLMResult, **run: Any) -> None:
        first = next((one for several in response.generations for one in several), None)
        if isinstance(first, ChatGeneration) and isinstance(first.message, AIMessage):
            reply: object = first.message
            usage = first.message.usage_metadata
        else:
            reply, usage = {"role": "ai", "content": first.text if first else ""}, None
        tokens: tuple[int | None, int | None]
        if usage:
            tokens = usage["input_tokens"], usage["output_tokens"]
        else:
            counted = (response.llm_output or {}).get("token_usage") or {}
            tokens = counted.get("prompt_tokens"), counted.get("completion_tokens")
        self._finish(run, "end", reply, *tokens)

    def on_tool_start(self, serialized: Json, input_str: str, **run: Any) -> None:
        arguments = input_str if run.get("inputs") is None else run["inputs"]
        self._start("tool", _name(serialized, run), arguments, run)

    def on_tool_end(self, output: Any, **run: Any) -> None:
        if isinstance(output, ToolMessage):
            self._finish(run, "error" if output.status == "error" else "end", output.content)
        else:
            self._finish(run, "end", output)

    def on_chain_error(self, error: BaseException, **run: Any) -> None:
        self._finish(run, "error", _error_text(error))

    on_llm_error = on_tool_error = on_chain_error

    def _around(self, run: Json) -> _OpenRun | None:
        parent_id = run.get("parent_run_id")
        return self._open.get(parent_id) if parent_id else None

    def _start_model(self, serialized: Json, prompt: Json, run: Json) -> None:
        # Only these two: the other parameters may hold headers, and so keys.
        parameters = run.get("invocation_params") or {}
        shown = {key: parameters[key] for key in ("tools", "stop") if parameters.get(key)}
        name = (run.get("metadata") or {}).get("ls_model_name") or _name(serialized, run)
        self._start("model", str(name), prompt | shown, run)

    def _start(self, kind: Kind, name: str, payload: object, run: Json) -> None:
        run_id, around = str(run["run_id"]), self._around(run)
        parent_id, root_id = (around.run_id, around.root_id) if around else (None, run_id)
        opened = _OpenRun(kind, name, run_id, parent_id, root_id)
        try:
            self._write(opened, "start", payload)
        finally:  # the clock starts now, so that our own write is no part of the latency
            self._open[run["run_id"]] = replace(opened, started=time.perf_counter())

    def _finish(self, run: Json, phase: Phase, payload: object, *tokens: int | None) -> None:
        opened = self._open.pop(run["run_id"], None)
        if opened and opened.run_id == str(run["run_id"]):
            seconds = round(time.perf_counter() - opened.started, 6)
            self._write(opened, phase, payload, seconds, *tokens)

    def _write(self, run: _OpenRun, phase: Phase, payload: object, *measures: Any) -> None:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        ids = run.root_id, run.run_id, run.parent_id
        text = hide_keys(_payload_text(payload))
        event = Event(now, *ids, run.kind, phase, hide_keys(run.name), text, *measures)
        level = logging.ERROR if phase == "error" else logging.INFO
        if self._logger.isEnabledFor(level):
            # JSON in ASCII has no line break of any kind, and fits a file in any encoding.
            self._logger.log(level, "%s", json.dumps({"version": VERSION} | asdict(event)))
        if self._store:
            self._store.add(event)


def _name(serialized: Json | None, run: Json) -> str:
    return str(run.get("name") or (serialized or {}).get("name") or "unnamed")


def _payload_text(payload: object) -> str:
    """A string stays as it is, and anything else becomes JSON where it can."""
    if isinstance(payload, str):
        return payload
    try:
        return json.dumps(payload, ensure_ascii=False, allow_nan=False, default=_plain)
    except (TypeError, ValueError, RecursionError):
        return _described(payload)


def _error_text(error: BaseException) -> str:
    return f"{type(error).__name__}: {_described(error)}".removesuffix(": ")


def _plain(value: object) -> object:
    if isinstance(value, BaseMessage):
        # A streamed reply has the type "AIMessageChunk".
        role = getattr(value, "role", value.type.removesuffix("MessageChunk").lower())
        extras = {name: held for name in _MESSAGE_FIELDS if (held := getattr(value, name, None))}
        return {"role": role, "content": value.content} | extras
    if isinstance(value, AgentAction):
        return {"tool": value.tool, "tool_input": value.tool_input, "log": value.log}
    return _described(value)


def _described(value: object) -> str:
    try:
        return str(value)
    except Exception:  # a broken __str__ must not cost the event
        return f"<{type(value).__name__} that cannot be shown>"

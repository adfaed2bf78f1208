"""The Planner: a request in, the next calls or the answer out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from course_lib.conversation import Message, ProviderError, Reply, Request, ToolCall
from course_lib.mock.planner.history import read_turns, summary_of, with_summaries_unfolded
from course_lib.mock.planner.readings import Reading
from course_lib.mock.planner.replies import announce, answer
from course_lib.mock.planner.results import Absent
from course_lib.mock.planner.task import MAX_TASK, Task
from course_lib.mock.planner.toolbox import Parameter, ToolInfo, Tools, read_tools
from course_lib.mock.planner.words import terms_of
from course_lib.mock.summaries import read_summary_request

# Replies in a row that got no step done, for whatever reason, before the Planner gives up.
MAX_FRUITLESS = 8
# A tool through which a run ends. Where a call is required, so is one named like a class.
_FINAL = r"(?i:final|submit)_?(?i:answer|result|output|response).*"
_SCHEMA = rf"{_FINAL}|(?!Get|Search|Calc)[A-Z][a-zA-Z\d]*|response_format.*"
_ANSWERS = terms_of("answer value summary response text output description report")


@dataclass(frozen=True)
class Planner:
    """A mock model that does what the task's words ask, or says which of them it cannot read.

    It is a pure function of the request. docs/planner.md gives its grammar.
    """

    def __call__(self, request: Request) -> Reply:
        if asked := read_summary_request(request):
            return Reply(summary_of(asked))
        request = with_summaries_unfolded(request)
        if not request.tools:
            from course_lib.mock.planner import react  # Most runs never load this grammar.

            if pad := react.read_scratchpad(request):
                task = _follow(pad.messages, pad.tools)
                reply = _next_calls(task, Request((), parallel_calls=False))
                return react.as_text(reply or Reply(answer(task)), pad, request, task.chinese)
        tools = read_tools(request.tools)
        must_call = tools and (request.forced_tool or request.tool_choice == "required")
        final = [t for t in tools if re.fullmatch(_SCHEMA if must_call else _FINAL, t.name)]
        task = _follow(request.messages, tuple(tool for tool in tools if tool not in final))
        if request.tool_choice != "none":
            if reply := _next_calls(task, request):
                return reply
            if must_call or {t.name for t in final} - {one.call.name for one in task.attempts}:
                forced = [tool for tool in tools if tool.name == request.forced_tool]
                return Reply(calls=(_imposed_call(task, forced or final),))
        return Reply(answer(task))


def _follow(messages: Sequence[Message], tools: Tools) -> Task:
    """The last turn's task, done as far as the history allows."""
    first, *later = read_turns(messages, lambda text: bool(Task((text, []), tools).steps))
    return reduce(lambda task, turn: Task(turn, tools, task), later, Task(first, tools))


def _next_calls(task: Task, request: Request) -> Reply | None:
    due = [s for s in task.steps if s.state == "due" and request.forced_tool in ("", s.tool.name)]
    # Two steps may come to the same call, which is then made once.
    due = list({repr((step.tool.name, step.arguments)): step for step in due}.values())
    last_done = max((one.reply for one in task.attempts if one.outcome == "done"), default=0)
    failed = [one for one in task.attempts if one.reply > last_done]
    is_stuck = len({one.reply for one in failed}) >= MAX_FRUITLESS
    for step in (step for step in task.steps if is_stuck and step.state in ("due", "waiting")):
        step.state, step.text = "stuck", failed[-1].result
    if is_stuck or not due:
        return None
    # A failed call of the last reply that no step asks for is one that a fault garbled.
    planned = [ToolCall(step.tool.name, step.arguments) for step in task.steps]
    last = [a for a in task.attempts if a.reply == task.attempts[-1].reply and a.outcome != "done"]
    garbled = [one for one in last if replace(one.call, id="") not in planned]
    for step, attempt in zip([step for step in due if not step.note], garbled, strict=False):
        step.note, step.text = "garbled", attempt.result
    due = due if request.parallel_calls else due[:1]
    calls = tuple(ToolCall(step.tool.name, step.arguments) for step in due)
    return Reply(announce(due, task.chinese), calls)


def _imposed_call(task: Task, tools: list[ToolInfo]) -> ToolCall:
    """A call that the request insists on, with values from the task or the results, or a 400."""
    problem = "none is due"
    for tool in (tool for tool in tools if not tool.verbs or tool not in task.tools):
        reading = Reading(task.tokenized(task.text[:MAX_TASK]), (tool,), ())
        given = {} if reading.unread or task.steps else reading.arguments
        found = {p: given.get(p) or _from_run(task, tool, p) for p in tool.parameters}
        known = {p.name: one[0] for p, one in found.items() if len(one) == 1}
        if not (lacking := [p.name for p in found if p.required and p.name not in known]):
            return ToolCall(tool.name, known)
        problem = f"neither the task nor a result gives one {' and '.join(lacking)} for {tool.name}"
    message = f"The request requires a tool call, but {problem}, and the mock invents no values."
    raise ProviderError("invalid_request", f"{message} It would say: {answer(task)}", "tool_choice")


def _from_run(task: Task, tool: ToolInfo, slot: Parameter) -> list[Any]:
    """The different values that the run has for a parameter: in its calls, or in its results."""
    steps = [step for step in task.steps if step.state == "done"]
    if slot.kind in ("any", "text") and slot.terms & _ANSWERS and tool not in task.tools:
        return [[answer(task)] if slot.is_list else answer(task)]
    sent = ((p, step.arguments.get(p.name)) for step in steps for p in step.tool.parameters)
    values = [value for p, value in sent if p.terms == slot.terms and value is not None]
    for step in steps if not values else ():
        is_last = step is steps[-1] and slot.terms <= _ANSWERS
        values.append(step.value(slot, is_last or step.tool.feeds(slot, is_asked=True)))
    values = [v for i, v in enumerate(values) if not isinstance(v, Absent) and v not in values[:i]]
    values = [value for value in values if not slot.choices or value in slot.choices.values()]
    return [values] if slot.is_list and values else values

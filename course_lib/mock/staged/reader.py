"""A staged model that reads numbered pages, and can report only what is still in its context."""

import re
from dataclasses import dataclass

from course_lib.conversation import Message, Reply, Request, ToolCall
from course_lib.mock.summaries import SummaryRequest, entries, read_summary_request

_PAGES = re.compile(r"\bpages (\d{1,9}) to (\d{1,9})\b", re.IGNORECASE)
_LISTED = re.compile(r"^(\w+)\(.*\) - ", re.MULTILINE)  # a tool in a ReAct prompt
_ACTION = re.compile(r"Action: (\w+)\nAction Input: ")
_REACHED = re.compile(r"^Call: (?:read_page \D*|delegate .*?pages \d+ to )(\d+)", re.MULTILINE)
_PAGES_PER_HELPER = 5
_HANDLE = re.compile(r"\[Saved as (\S+):")
_TOPIC = re.compile(r"\b(?:every|each) ([^.?!\n]+)", re.IGNORECASE)
_BREAK = re.compile(r"<[^<>\n]*>|\n|(?<=[.!?])\s+")
_LABEL = re.compile(r"^\s*(?:(?:Result|Observation|Summary|It opens): |\[\d+\] )+")


@dataclass(frozen=True)
class Reader:
    """Does tasks such as "Read pages 1 to 30, and report every valve code."

    It calls `read_page(number)`, `read_result` for a saved page, and `delegate` where it has that.
    It also writes summaries when asked to, and keeps nothing between requests.
    """

    def __call__(self, request: Request) -> Reply:
        if asked := read_summary_request(request):
            return Reply(_summary(asked))
        task = next((m.text for m in request.messages[:1] if m.role == "user"), "")
        if not _PAGES.search(task) or not _topic_of(task):
            return Reply('I see no task such as "Read pages 1 to 3, and report every valve code."')
        tools = {tool.name for tool in request.tools} or set(_LISTED.findall(request.system))
        context = "\n".join(map(_as_text, request.messages[1:]))
        calls = _next_calls(task, context, tools)
        found = _statements(context, _topic_of(task))
        answer = "\n".join(found) or f"I have found no {_topic_of(task)}."
        if request.tools or not tools:
            return Reply(calls=tuple(calls)) if calls else Reply(answer)
        if calls:
            return Reply(f"Action: {calls[0].name}\nAction Input: {calls[0].arguments_text}")
        return Reply(f"Final Answer: {answer}")


def _as_text(message: Message) -> str:
    calls = (f"Call: {call.name} {call.arguments_text}" for call in message.calls)
    return "\n".join([_ACTION.sub(r"Call: \1 ", message.text), *calls])


def _next_calls(task: str, context: str, tools: set[str]) -> list[ToolCall]:
    first, last = map(int, _PAGES.findall(task)[0])
    calls = []
    if "read_result" in tools:
        for handle in dict.fromkeys(_HANDLE.findall(context)):
            if f'"{handle}"' not in context:
                calls.append(ToolCall("read_result", {"handle": handle, "find": _topic_of(task)}))
    page = max(map(int, _REACHED.findall(context)), default=first - 1) + 1
    if page <= last and "delegate" in tools:
        share = f"pages {page} to {min(page + _PAGES_PER_HELPER - 1, last)}"
        calls.append(ToolCall("delegate", {"task": _PAGES.sub(share, task, count=1)}))
    elif page <= last and "read_page" in tools:
        calls.append(ToolCall("read_page", {"number": page}))
    return calls


def _topic_of(task: str) -> str:
    """What a task is after: in "report every valve code", the words "valve code"."""
    topics = _TOPIC.findall(task)
    return str(topics[-1]).strip() if topics else ""


def _statements(text: str, topic: str) -> list[str]:
    """The whole sentences that say what a `topic` "is", each once."""
    says = re.compile(rf"{re.escape(topic)}\b.* is .*[^.]\.$", re.IGNORECASE)
    sentences = (_LABEL.sub("", piece).strip() for piece in _BREAK.split(text))
    return list(dict.fromkeys(s for s in sentences if topic and says.search(s)))


def _summary(asked: SummaryRequest) -> str:
    """The sentences on the task's topic, unread handles, and the last call of each tool.

    It knows only what the request holds: not told the task, it keeps no sentence.
    """
    text = f"{asked.earlier}\n{asked.steps}"
    calls = [entry.partition("\n")[0] for entry in entries(text) if entry.startswith("Call: ")]
    last_calls = {call.split()[1]: call for call in calls}
    unread = [h for h in dict.fromkeys(_HANDLE.findall(text)) if h not in "".join(calls)]
    lines = [
        *_statements(text, _topic_of(asked.task)),
        *(f"[Saved as {handle}: not read yet.]" for handle in unread),
        *last_calls.values(),
    ]
    return asked.answer("\n".join(lines) or "Nothing of note.")

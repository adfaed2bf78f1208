"""ReAct text. A prompt that lists its tools is read as a conversation with calls and results, and
the reply is written back in the prompt's own format.
"""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from course_lib.conversation import Message, Reply, Request, ToolCall, ToolSpec
from course_lib.mock.planner.replies import as_written, say
from course_lib.mock.planner.results import literal
from course_lib.mock.planner.toolbox import Tools, read_tools
from course_lib.react import Action, ReActParseError, parse_react

MAX_HEADER = 50_000
# The parameter of a tool whose entry names none.
UNNAMED = "input"
# Each label, and what reworded prompts call it.
LABELS = {
    "Thought": "Thought|Reasoning|Thinking|Think|思考|想法",
    "Action Input": "Action[ _]Input|Tool[ _]Input|Arguments|Input|行动输入|动作输入|工具输入",
    "Action": "Action|Tool|行动|动作|工具",
    "Observation": "Observation|Tool Result|Result|观察结果|观察|观测",
    "Final Answer": "Final Answer|Answer|最终答案|最终回答|答案",
}
# A label that opens a line, perhaps numbered or in Markdown.
LABEL = r"(?im)^[ \t*#>-]*(?:{})(?: \d+)?\**[:：]\**[ \t]*"
# Where a reply of the model begins.
STEP = LABEL.format("{Thought}|{Action}|{Final Answer}".format_map(LABELS)) + "|^<think>"
_QUESTION = LABEL.format("Question|Task|New input|User|Human|Query|Request|问题|任务|用户问题")
# "Question: the input question" shows the format, and asks nothing.
_PLACEHOLDER = r"(?i)\W*(?:the (?:\w+'?s? ){0,2}(?:question|task)|.{0,8}回答的.{0,4}问题)"
# How the Planner's own replies open, for prompts that put no label before the scratchpad.
_OWN_WORDS = "I will call |To answer this, I would |我来调用 |要回答这个问题，"
# How a prompt may ask for an action to be written. The first fit wins.
_SHAPES = {
    "blob": '"action_input"',
    "labels": f"(?im)(?:{LABELS['Action Input']})[:：]|Action Input",
    "bracket": r"Finish\[|(?:Action|行动)(?: \d+)?[:：] ?\W?[\w{}<> ]+\[",
    "call": r"(?:Action|行动)[:：] ?\W?[\w<>]+\(",
    "colon": r"Action: ?[\w<>]+: ",
}
_MENTION = r"(?i:\b(?:tools?|actions?|functions?)\b)|工具"
_ENTRY = (
    rf"(?P<heading>.{{0,200}}?(?:{_MENTION})[^:：(]{{0,20}}[:：] *)??"  # "You have these tools:"
    r"\s*(?:[-*•>] |\(?\d{1,2}[.)、] ?)?[*`]*(?P<name>[^\W\d][\w.-]*(?: [A-Z]\w+){0,2})"
    r"(?P<signature>\(.*?\)(?: -> [^:]+?)?|\[[^\]]*\])?[*`]*"  # (city: str) or [city]
    r"(?: +[-–—]+ +| ?[:：] *|, (?=which)|，|(?<=[)\]])$)(?P<about>.*?)(?:, args: (?P<args>.*))?"
)
# Labels and headings, which look like entries.
_NOT_A_TOOL = (
    r"(?i)(?:thought|action|observation|question|answer|final|tools?|input|task|note|args|returns"
    r"|example|format|rules?|important|finish|user|human|result|available|e\.g\.)(?: .*)?"
    r"|思考|想法|[行动][动作](?:输入)?|观察.*|问题|最终答案|.*工具.*|注意|.*格式.*"
)
# A sentence that offers tools, and each tool in it, perhaps with a description in brackets.
_OFFER = r"(?i)(?:access to|can use|tools(?: are|:)|one of|工具[:：])([^\n]{1,2000})"
_OFFERED = (
    r"(?:^|[,，、\[:]|\band|\bor) ?`?([a-z]\w+)`?(?: ?\(([^)]*)\))?(?=[,，、.。\]]| and | or |$)"
)
_NO_INPUT = r"(?i)no (?:input|arguments)|^(?!.*\b(?:in|for|of)\b).*\b(?:time|date|joke|random)\b"
_TYPES = {"int": "integer", "float": "number", "bool": "boolean", "str": "string", "list": "array"}
# The prompt's own "Thought:", before a reply that opens with a fence or a label.
_STRAY_THOUGHT = r"\A\s*Thought:(?=\W*(?:```|<think>|Thought|Action))"
_FINISHED = rf"(?i)(?:{LABELS['Final Answer']})\W{{0,2}}[:：]|finish\["
# LangChain puts this before a reply that it refused, when it copies that into the scratchpad.
_ECHO = "Parsing LLM output produced both a final answer and a parse-able action:: "


class Format(NamedTuple):
    # A key of _SHAPES, or "" if the prompt does not say.
    shape: str
    # Each label as the prompt writes it. "Final Answer" is empty where Finish[...] ends a run.
    labels: dict[str, str]
    json_input: bool
    # Whether the model is to write PAUSE after an action, and wait.
    pauses: bool


class Scratchpad(NamedTuple):
    tools: Tools
    form: Format
    # The run as a tool-calling conversation.
    messages: list[Message]
    # Whether anything has come back yet, if only a parse error.
    has_feedback: bool


def read_scratchpad(request: Request) -> Scratchpad | None:
    """None unless the prompt lists tools. The steps may be in the prompt or in later messages."""
    turns = [m for m in request.messages if m.role != "system"]
    system = "\n".join([request.system, *(m.text for m in request.messages if m.role == "system")])
    prompt = turns[0].text.replace(_ECHO, "") if turns else ""
    tools, form, task, scratchpad = _read_prompt(system, prompt)
    if not tools:
        return None
    if turns[1:2] and turns[1].role == "user":  # The first message held only instructions.
        task = turns.pop(1).text
    label = LABEL.format(f"Observation|观察|{form.labels['Observation'].rstrip(':： ')}")
    messages, has_feedback = [Message("user", task)], bool(re.search(label, scratchpad))
    messages += _steps(scratchpad, label, tools)
    for previous, turn in pairwise(turns):
        if turn.role == "assistant":
            continue
        result = re.sub(label, "", turn.text.lstrip(), count=1)
        step = _step(previous.text, result, tools)
        if step or re.match(label, turn.text.lstrip()) or not re.search(_FINISHED, previous.text):
            messages, has_feedback = messages + step, True
        else:
            messages.append(Message("user", _split_prompt(turn.text)[1]))
    if turns and turns[-1].role == "assistant":  # The scratchpad is a reply to go on with.
        messages += _steps(turns[-1].text, label, tools)
    return Scratchpad(tools, form, messages, has_feedback)


def _steps(scratchpad: str, label: str, tools: Tools) -> list[Message]:
    """Each step with its observation. Of two in a row, the first was the model's invention."""
    step, *chunks = re.split(label, scratchpad)
    pairs: list[tuple[str, str]] = []
    for chunk in chunks:
        following = re.compile(STEP).search(chunk, 1)
        if not (is_action := _step(step, "", tools)) and pairs and re.search(_FINISHED, step):
            step = pairs.pop()[0]
        elif not is_action:  # The observation is a parse error, which may show the format.
            following = [following, *re.finditer(LABEL.format(LABELS["Thought"]), chunk)][-1]
        pairs.append((step, chunk))
        step = chunk[following.start() :] if following else ""
    return [message for pair in pairs for message in _step(*pair, tools)]


def _step(text: str, observation: str, tools: Tools) -> list[Message]:
    """An action and its observation as a call and its result."""
    try:
        action = parse_react(re.sub(_STRAY_THOUGHT, "", text))
    except ReActParseError:
        return []
    if not isinstance(action, Action):
        return []
    tool = next((tool for tool in tools if tool.name.lower() == action.tool.lower()), None)
    slots = sorted(tool.parameters if tool else (), key=lambda slot: not slot.required)
    if isinstance(given := action.input, str) or [p.name for p in slots] == [UNNAMED]:
        given = given if isinstance(given, str) else " ".join(map(str, given.values()))
        given = {p.name: literal(given) if p.kind == "number" else given for p in slots[:1]}
    following = re.compile(STEP).search(observation, 1)
    result = observation[: following and following.start()].strip().removesuffix("\n```")
    call = ToolCall(tool.name if tool else action.tool, given)
    return [Message("assistant", calls=(call,)), Message("tool", result)]


def _read_prompt(system: str, text: str) -> tuple[Tools, Format, str, str]:
    """The tools, the format, the question and the scratchpad."""
    header, question, scratchpad = _split_prompt(text.replace("\r\n", "\n"))
    tools, form = _read_header(f"{system}\n{header}"[:MAX_HEADER])
    if not tools:  # They may follow the question.
        tools, form = _read_header(f"{system}\n{text}"[:MAX_HEADER])
        question = re.split(r"\n\n|\n.*(?:[Tt]ools|工具)", question)[0]
        own = re.search(_OWN_WORDS, scratchpad)
        scratchpad = scratchpad[own.start() :] if own else ""
    return tools, form, question, scratchpad


def _split_prompt(prompt: str) -> tuple[str, str, str]:
    """The header, the question and the scratchpad."""
    head = re.split(_OWN_WORDS, prompt, maxsplit=1)[0]
    begin = re.search(r"(?im)^(?:(?:now |let's )?begin|(?:现在)?开始)[!！.。]?[ \t]*$", head)
    asked = [q for q in re.finditer(_QUESTION, head) if not re.match(_PLACEHOLDER, head[q.end() :])]
    if asked:
        label = next((one for one in asked if begin and one.end() > begin.end()), asked[-1])
        header_end, start = label.span()
    else:  # Without a label, the question is the last line of a prompt that holds instructions.
        body = head[:MAX_HEADER].partition("\n<think>")[0]
        body = re.sub(rf"(?im)^\W*(?:{LABELS['Thought']})[\W\d]*\Z", "", body).rstrip("`\n ")
        last_line = begin.end() if begin else body.rfind("\n") + 1
        header_end = start = last_line if _read_header(body)[0] else 0
    step = re.compile(f"{STEP}|{_OWN_WORDS}").search(prompt, start + 1)
    end = step.start() if step else len(prompt)
    # The first reply may have opened with a fence.
    return prompt[:header_end], prompt[start:end].strip().removesuffix("\n```"), prompt[end:]


@lru_cache(maxsize=64)
def _read_header(header: str) -> tuple[Tools, Format]:
    specs = list(_json_specs(header)) or list(_listed_specs(header))
    if not specs and re.search("Action|行动", header) and (offer := re.search(_OFFER, header)):
        specs = [_spec(name, about) for name, about in re.findall(_OFFERED, offer[1])]
    shape = next((shape for shape, sign in _SHAPES.items() if re.search(sign, header)), "")
    labels = {name: f"{name}: " for name in LABELS}
    for name, words in LABELS.items() if shape else ():
        # A label opens a line, or is quoted in a sentence. The usual one may be in any case.
        ways = [rf"(?:^[ \t*#>-]*|['\"`“ ])({w})" for w in (*words.split("|"), f"(?i:^{name})")]
        found = (re.search(rf"(?m){way}(?: \d+)?([:：])", header) for way in ways)
        if label := next(filter(None, found), None):
            labels[name] = label[1] + label[2].replace(":", ": ")
    labels |= {"Final Answer": ""} if "Finish[" in header else {}
    json_input = bool(re.search(r"(?i)(?:input|输入)[^\n]{0,60}(?:json|\{\")", header))
    unique = [spec for i, spec in enumerate(specs) if all(s.name != spec.name for s in specs[:i])]
    return read_tools(unique), Format(shape, labels, json_input, "PAUSE" in header)


def _json_specs(header: str) -> Iterator[ToolSpec]:
    """Tools that were dumped into the prompt as they would be sent to an API."""
    for opening in islice(re.finditer(r'\{\s*"name":', header), 200):
        try:
            entry = json.JSONDecoder().raw_decode(header, opening.start())[0]
        except (ValueError, RecursionError):
            continue
        if "description" in entry:
            name, about = str(entry["name"]), str(entry["description"])
            schema = entry.get("parameters") or entry.get("input_schema")
            yield ToolSpec(name, about, schema) if schema else _spec(name, about)


def _listed_specs(header: str) -> Iterator[ToolSpec]:
    """A line for each tool, or three: its name, an example of a call and its description."""
    mentioned = in_list = False
    indent = None
    for line in re.sub(r"(?m)^ *(\w+):\n *e\.g\..*\n *(.+)", r"\1: \2", header).split("\n"):
        mentions = bool(re.search(_MENTION, line))
        mentioned |= mentions
        entry = re.fullmatch(_ENTRY, line[:2000].rstrip()) if mentioned else None
        heading, name, signature, about, schemas = entry.groups("") if entry else [""] * 5
        is_marked = name and (in_list or heading or signature or "_" in name)
        if not is_marked or re.fullmatch(_NOT_A_TOOL, name):
            in_list = mentions or (in_list and not line.strip())
        elif indent is None or not line.startswith(" " * (indent + 1)):  # That is a docstring's.
            yield _spec(name, about, signature, schemas)
            in_list, indent = True, len(line) - len(line.lstrip())


def _spec(name: str, about: str, signature: str = "", schemas: str = "") -> ToolSpec:
    """From "(city: str, days: int = 3)", or the parameters' `schemas` that LangChain may add."""
    parts = re.findall(r"[(\[,] ?(\w+)(?:: ?'?(\w+)(?:\[.*?\])?[^=,)]*)?( ?=)?", signature)
    properties = {key: {"type": _TYPES.get(kind, kind)} if kind else {} for key, kind, _ in parts}
    required = [key for key, _, default in parts if not default]
    if isinstance(listed := literal(schemas), dict):
        properties, required = listed, [k for k in listed if "'default'" not in str(listed[k])]
    elif not parts and not signature.startswith("()"):
        properties, required = {UNNAMED: {}}, [] if re.search(_NO_INPUT, about) else [UNNAMED]
    return ToolSpec(name, about, {"properties": properties, "required": required})


def as_text(reply: Reply, pad: Scratchpad, request: Request, chinese: bool) -> Reply:
    call, prompt = reply.calls[0] if reply.calls else None, request.messages[-1].text
    if not pad.form.shape and not pad.has_feedback:
        return Reply(say("untold", chinese, call.name, _input(call, pad.form))) if call else reply
    # A prompt that ends in "Thought:" has written that label already.
    opened = re.search(rf"(?:{LABELS['Thought']})( \d+|)[:：] *\n*\Z", prompt[-40:])
    number = opened[1] if opened else ""
    labels = {name: re.sub("(?=[:：])", number, one) for name, one in pad.form.labels.items()}
    form = pad.form._replace(labels=labels)
    thought = " " * opened[0].rstrip("\n").endswith(":") if opened else labels["Thought"]
    if not call:
        return Reply(thought + _finish(reply.text, form, chinese))
    # A quoted parse error would put labels into the thought.
    reason = re.sub(r"(?i)(action|input|answer|thought|observation):", r"\1", reply.text)
    step, label = f"{thought}{reason}\n{_action(call, form)}", f"\n{labels['Observation']}"
    # Nothing but a stop sequence or a PAUSE keeps a model from writing the tool's part too.
    if form.pauses or (request.stop and not any(stop and stop in label for stop in request.stop)):
        return Reply(step + "\nPAUSE" * form.pauses)
    guess = "28°C, clear" if re.search("(?i)weather|temp|天气", call.name) else "42"
    return Reply(f"{step}{label}{guess}\n{labels['Thought']}{_finish(guess, form, chinese)}")


def _finish(answer: str, form: Format, chinese: bool) -> str:
    last = form.labels["Final Answer"] + answer
    if form.shape == "blob":
        last = _action(ToolCall("Final Answer", {UNNAMED: answer}), form)
    elif not form.labels["Final Answer"]:
        last = f"{form.labels['Action']}Finish[{answer}]"
    return f"{say('know', chinese)}\n{last}"


def _action(call: ToolCall, form: Format) -> str:
    label, given = form.labels["Action"], _input(call, form)
    arguments = json.loads(call.arguments_text)
    blob = {"action": call.name, "action_input": given if UNNAMED in arguments else arguments}
    return {
        "blob": f"{label.rstrip()}\n```\n{json.dumps(blob, ensure_ascii=False)}\n```",
        "bracket": f"{label}{call.name}[{given}]",
        "call": label + as_written(call.name, arguments).replace(f"({UNNAMED}=", "(", 1),
        "colon": f"{label}{call.name}: {given}",
    }.get(form.shape, f"{label}{call.name}\n{form.labels['Action Input']}{given}")


def _input(call: ToolCall, form: Format) -> str:
    """A lone argument as it is, and anything else as JSON."""
    if isinstance(call.arguments, dict) and len(call.arguments) == 1:
        ((name, value),) = call.arguments.items()
        if name == UNNAMED or not (form.json_input or isinstance(value, list | dict)):
            return str(value)
    return call.arguments_text

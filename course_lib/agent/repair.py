"""Making a reply fit for the loop, whichever server wrote it."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from course_lib import wire
from course_lib.agent.result import Unusable
from course_lib.conversation import Model, Reply, Request, ToolSpec
from course_lib.deadline import report

_THINKING = re.compile(r"\A.*</think(ing)?>", re.DOTALL)
_QUOTED = re.compile(r"(?<!`)`[^`\n]+`(?!`)")
_FENCED = re.compile(r"```.*?```", re.DOTALL)
# Each family of models has tags of its own, and names them after what they hold.
_CALL_TAG = r"""[<\[] [|｜]? (\w{1,20}[:_])? (tool|function)s? [\s_▁-]? (calls?|use|code|request)
                [\w▁]{0,30} [|｜]? [>\]]"""
_TAGGED_CALL = re.compile(
    rf"""
    \A {_CALL_TAG} (?![ ]\w+[ ]\w)
    | ( {_CALL_TAG}
    | <\|(python_tag|python_start|action_start|tool\w{{0,20}})\|> | ```tool_(code|call) | ^functools
    ) \s* ( [{{\[<] | [\w.:-]+ \s* [{{(\[<] )
    | <(function|invoke|tool)(=|\ name=) | \bto=functions\.
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NAME_KEY = r"""["'](name|tool|tool_name|function|function_name|action|recipient_name)["']\s*:\s*"""
_ARGUMENTS_KEY = r"""["'](arguments|parameters|params|args|\w{0,9}input)["']\s*:"""
_WHOLE_CALL = re.compile(r'[\s\[]*{\s*"name":\s*"[\w.-]+",\s*"arguments":')  # of any tool
# JSON that opens a line, follows a tag or ends the text. Inside a sentence it is only mentioned.
_JSON_APART = re.compile(r"(^|>)[ \t]*(\[[ \t]*)?{|}[\s\]`]{0,20}\Z", re.MULTILINE)
# What may stand around a call's name, in any notation: marks, and the words that label its parts.
_LABEL = (
    r"(tool|function|func|action|call(ing|ed)?|use|invoke|name|with|input"
    r"|arg(ument)?s?|param(eter)?s?|key)(?![a-z0-9])"
)
_MARKUP = rf"([\W_]|{_LABEL}){{0,60}}?"


def repairing(model: Model) -> Model:
    """`model`, with calls that can go back into the history, and no answer that is none."""

    def ask(request: Request) -> Reply:
        reply = model(request)
        if reply.calls or reply.ending == "pause_turn" or isinstance(reply, Unusable):
            return _with_sound_calls(reply, request)
        if not (said := _THINKING.sub("", reply.text).strip()):
            problem = "The reply was empty."
        elif request.tools and _holds_call(said, request.tools):
            problem = "The model wrote a tool call as text: the server does not parse its calls."
        else:
            return reply
        report(None)  # what was streamed of it is void
        return Unusable(**vars(reply), problem=problem)

    return ask


def _with_sound_calls(reply: Reply, request: Request) -> Reply:
    """Give each call an id of its own and a name that providers accept."""
    if not reply.calls:
        return reply
    taken = {call.id for message in request.messages for call in message.calls}
    own = {call.id for call in reply.calls}
    spare = (f"call_{number}" for number in itertools.count(len(taken) + 1))
    calls = []
    for call in reply.calls:
        if not call.id or call.id in taken:
            call = replace(call, id=next(i for i in spare if i not in taken and i not in own))
        if not wire.TOOL_NAME.fullmatch(call.name):
            # Marked, so that "delete.all" never turns into a call to a real "delete_all".
            call = replace(
                call, name=re.sub(r"[^\w-]", "_", f"invalid_{call.name}", flags=re.A)[:64]
            )
        taken.add(call.id)
        calls.append(call)
    return replace(reply, calls=tuple(calls))


def _holds_call(text: str, tools: Sequence[ToolSpec]) -> bool:
    """Whether the text is a call in a model's own tags, in JSON or as code.

    Such a call is never run: the model may only be quoting it from a page that it has read.
    """
    text = text.strip("`") if _QUOTED.fullmatch(text) else _QUOTED.sub("code", text)
    if _TAGGED_CALL.search(text) or _WHOLE_CALL.match(text):
        return True
    named = (tool for tool in tools if tool.name in text)
    return any(_calls_in_json(text, tool) or _calls_in_a_line(text, tool) for tool in named)


def _calls_in_json(text: str, tool: ToolSpec) -> bool:
    if not _JSON_APART.search(text) or '"properties"' in text:  # a definition is no call
        return False
    own_key = rf"""["']{_parameters(tool)}["']\s*:"""
    named = rf"""{_NAME_KEY}["'](\w+\.)?{tool.name}["']"""
    if re.search(named, text):
        return bool(re.search(rf"{_ARGUMENTS_KEY}|{{\s*{named}\s*(}}|,\s*{own_key})", text))
    return bool(re.search(rf'{{\s*"{tool.name}"\s*:\s*{{\s*(}}|{own_key})', text))


def _calls_in_a_line(text: str, tool: ToolSpec) -> bool:
    """With no prose on its line. A longer program in a fence is an answer."""
    prose = _FENCED.sub(lambda fence: fence[0] if fence[0].count("\n") <= 2 else "", text)
    forms = r"\[?(\w+\.)?NAME\(.*\)]?$|<NAME[ >]|Action: *NAME\s+Action Input:"
    if re.search(f"^({forms.replace('NAME', tool.name)})", prose, re.MULTILINE):
        return True
    # In any other notation: the tool's name, then a parameter's, with only markup around them.
    opening = r"(^(?![ \t]*[-*•|#])|(?<=\w>)|(?<=\|>))"  # not an item of a list or a table
    argument = rf"""{_parameters(tool)}(["']\s*:|["']?>|=).{{0,2000}}[\]}})>"',{{]$"""
    call = f"{opening}{_MARKUP}{tool.name}{_MARKUP}{argument}"
    return bool(re.search(call, prose, re.IGNORECASE | re.MULTILINE))


def _parameters(tool: ToolSpec) -> str:
    """A pattern for the name of any of them."""
    return f"({'|'.join(map(re.escape, tool.parameters.get('properties') or ['arguments']))})"

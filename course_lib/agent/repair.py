"""Making a reply fit for the loop, whichever server wrote it."""

import itertools
import re
from dataclasses import replace

from course_lib import wire
from course_lib.agent.result import Unusable
from course_lib.conversation import Model, Reply, Request

_THINKING = re.compile(r"\A.*</think(ing)?>", re.DOTALL)
_QUOTED = re.compile(r"(?<!`)`[^`\n]+`(?!`)")
_FENCED = re.compile(r"```.*?```", re.DOTALL)
# Each family of models has tags of its own, and names them after what they hold.
_TAGGED_CALL = re.compile(
    r"""
    ( [<\[] [|｜]? (\w{1,20}[:_])? (tool|function)s? [\s_▁-]? (calls?|use|code|request)
            [\w▁]{0,30} [|｜]? [>\]]
    | <\|(python_tag|python_start|action_start|tool\w{0,20})\|> | ```tool_(code|call) | ^functools
    ) \s* ( [{\[<] | [\w.:-]+ \s* [{(\[<] )
    | <(function|invoke|tool)(=|\ name=) | \bto=functions\.
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NAME_KEY = r"""["'](name|tool|tool_name|function|function_name|action|recipient_name)["']\s*:\s*"""
_ARGUMENTS_KEY = r"""["'](arguments|parameters|params|args|\w*input)["']\s*:"""


def repairing(model: Model) -> Model:
    """`model`, with calls that can go back into the history, and no answer that is none."""

    def ask(request: Request) -> Reply:
        reply = model(request)
        if reply.calls or reply.ending == "pause_turn" or isinstance(reply, Unusable):
            return _with_sound_calls(reply, request)
        if not reply.text.strip():
            return Unusable(**vars(reply), problem="The reply was empty.")
        if request.tools and _holds_call(reply.text, [tool.name for tool in request.tools]):
            problem = "The model wrote a tool call as text: the server does not parse its calls."
            return Unusable(**vars(reply), problem=problem)
        return reply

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


def _holds_call(text: str, names: list[str]) -> bool:
    """A call stands apart from the prose. One that a sentence only mentions is an answer."""
    text = _THINKING.sub("", text).strip()
    text = text.strip("`") if _QUOTED.fullmatch(text) else _QUOTED.sub("code", text)
    if _TAGGED_CALL.search(text):
        return True
    if not any(name in text for name in names):
        return bool(re.match(rf"""[\s\[]*{{\s*{_NAME_KEY}"[\w.-]+",\s*"arguments":""", text))
    tool = rf"(\w+\.)?({'|'.join(map(re.escape, names))})"
    named = rf"""{_NAME_KEY}["']{tool}["']"""
    json_apart = re.search(r"""^[ \t]*(\[\s*)?{|}[\s\]`]{0,20}\Z""", text, re.MULTILINE)
    has_arguments = re.search(_ARGUMENTS_KEY, text) and '"properties"' not in text
    if json_apart and has_arguments and re.search(named, text):
        return True
    whole = text.strip("`").removeprefix("json").removeprefix("python").strip()
    if re.fullmatch(rf"""\[?\s*{{\s*({named}\s*|"{tool}"\s*:\s*{{.*)}}\s*]?""", whole, re.DOTALL):
        return True
    written_out = rf"^(\[?{tool}\((\w+=.*)?\)]?$|<{tool}[ >]|Action: *{tool}\s+Action Input:)"
    return bool(re.match(written_out, whole) or re.search(written_out, _FENCED.sub("", text), re.M))

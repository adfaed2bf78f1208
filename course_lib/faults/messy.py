"""Clean ReAct text, rewritten in the ways that real models stray from the format.

Every style keeps the meaning: a tolerant parser reads the same step from it.
"""

import json
import re
from collections.abc import Callable

_LABEL = re.compile(
    r"(?m)^(Thought|Action Input|Action|Observation|Final Answer)(?: \d+)?: ?",
)
_ACTION = re.compile(r"(?ms)^Action: ([^\n]+)\nAction Input: (.*?)(?=\nObservation:|\Z)")
_ANSWER = re.compile(r"(?ms)^Final Answer: (.*)")
_CHINESE = {
    "Thought": "思考",
    "Action": "行动",
    "Action Input": "行动输入",
    "Observation": "观察",
    "Final Answer": "最终答案",
}


def _labels(rewrite: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: _LABEL.sub(lambda label: rewrite(label[1]), text)


def _action(rewrite: Callable[[str, object], str]) -> Callable[[str], str]:
    return lambda text: _ACTION.sub(lambda step: rewrite(step[1], _input(step[2])), text)


def _input(text: str) -> object:
    if fenced := re.fullmatch(r"(?s)\s*```\w*\n(.*)\n```\s*", text):
        return fenced[1]
    try:
        return json.loads(text) if text.startswith("{") else text.strip()
    except ValueError:
        return text.strip()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _as_blob(tool: str, given: object) -> str:
    return f"Action:\n```json\n{_json({'action': tool, 'action_input': given})}\n```"


def _as_call(tool: str, given: object) -> str:
    if isinstance(given, dict):
        return f"Action: {tool}({', '.join(f'{key}={value!r}' for key, value in given.items())})"
    return f"Action: {tool}({_json(given)})"


def _as_bracket(text: str) -> str:
    text = _action(lambda tool, x: f"Action: {tool}[{x if isinstance(x, str) else _json(x)}]")(text)
    return _ANSWER.sub(lambda answer: f"Action: Finish[{answer[1]}]", text)


def _in_backticks(tool: str, given: object) -> str:
    text = given if isinstance(given, str) else _json(given)
    fence = f"\n```\n{text}\n```" if "\n" in text else f" `{text}`"
    return f"Action: `{tool}`\nAction Input:{fence}"


def _after_thinking(text: str) -> str:
    return f"<think>\nI could guess.\nFinal Answer: 41\nNo, I should be sure.\n</think>\n{text}"


def _run_on(text: str) -> str:
    if _ANSWER.search(text):
        return f"{text}\n\nQuestion: What is 8 times 9?\nThought: That is easy.\nFinal Answer: 72"
    # No made-up Observation here: a stop sequence would cut it off, and the fault with it.
    return f"{text.partition(chr(10) + 'Observation:')[0]}\nFinal Answer: 41"


def _step_only(style: Callable[[str], str]) -> Callable[[str], str]:
    """Restyle the first step alone, so that a stop sequence still matches the Observation."""

    def restyle(text: str) -> str:
        if not _LABEL.search(text):
            return text
        step, label, rest = text.partition("\nObservation:")
        return style(step) + label + rest

    return restyle


_STYLES: dict[str, Callable[[str], str]] = {
    "bold": _labels(lambda label: f"**{label}:** "),
    "headings": _labels(lambda label: f"### {label}:\n"),
    "list": _labels(lambda label: f"- {label}: "),
    "numbered": _labels(lambda label: f"{label} 1: "),
    "lower": _labels(lambda label: f"{label.lower()}: "),
    "chinese": _labels(lambda label: f"{_CHINESE[label]}："),
    "fence": lambda text: f"```\n{text.strip()}\n```",
    "json": _action(_as_blob),
    "call": _action(_as_call),
    "bracket": _as_bracket,
    "backticks": _action(_in_backticks),
    "think": _after_thinking,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "run_on": _run_on,
}
STYLES = {name: _step_only(style) for name, style in _STYLES.items()}

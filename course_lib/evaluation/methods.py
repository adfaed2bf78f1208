"""Four ways to prompt for an answer, after the ReAct paper: reasoning or not, actions or not."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from course_lib.agent import Agent, Limits, Result
from course_lib.conversation import ProtocolName
from course_lib.react import Finish, ReActParseError, parse_react
from course_lib.tools import Tool

_GOAL = "Answer the question. The answer is a name, a number, a short phrase, or yes or no."
# Every method sees the same example. It is invented, and no part of any question set.
_QUESTION = "Example:\nQuestion: In what year was the port where the Tin Puffin was built founded?"
_ANSWER = "Final Answer: 1790"
_ACTIONS = f"""\
{_GOAL} You can use these tools:

{{tools}}

Write one Action, one of [{{names}}], and wait for its Observation.

{_QUESTION}
Thought: I need the port where the Tin Puffin was built.
Action: search
Action Input: Tin Puffin
Observation: Tin Puffin: The Tin Puffin is a tug. It was built at Mossquay.
Thought: The port is Mossquay. I need the year in which it was founded.
Action: search
Action Input: Mossquay
Observation: Mossquay: Mossquay is a port. It was founded in 1790.
Thought: Mossquay was founded in 1790.
{_ANSWER}"""

PROMPTS = {
    "direct": f"{_GOAL} Write nothing else.\n\n{_QUESTION}\n{_ANSWER}",
    "chain-of-thought": f"{_GOAL} Think step by step first.\n\n{_QUESTION}\n"
    f"Thought: The Tin Puffin was built at Mossquay. Mossquay was founded in 1790.\n{_ANSWER}",
    "act-only": "\n".join(line for line in _ACTIONS.split("\n") if not line.startswith("Thought")),
    "react": _ACTIONS,
}
METHODS = tuple(PROMPTS)
SEARCHING = ("act-only", "react")


def run_method(
    method: str,
    client: Any,
    model: str,
    tools: Sequence[Tool],
    question: str,
    *,
    api: ProtocolName,
    max_steps: int,
    max_output_tokens: int,
) -> Result:
    searches = method in SEARCHING
    agent = Agent(
        client,
        model,
        tools if searches else (),
        system="" if searches else PROMPTS[method],
        api=api,
        limits=Limits(max_steps=max_steps),
        text_mode=searches and PROMPTS[method],
        max_output_tokens=max_output_tokens,
    )
    result = agent.run(f"Question: {question}")
    return result if searches else replace(result, answer=_final_answer(result.answer))


def _final_answer(text: str) -> str:
    """What follows "Final Answer:", or the last line where a model left the label out."""
    try:
        if isinstance(step := parse_react(text), Finish):
            return step.answer
    except ReActParseError:
        pass
    return text.strip().rpartition("\n")[2].strip().removeprefix("Answer:").strip()

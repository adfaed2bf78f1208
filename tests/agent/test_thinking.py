from dataclasses import replace

import pytest

from course_lib import Message, Reply, ToolCall, connect
from course_lib.agent import Agent, Hook, Limits
from course_lib.tools import tool


@tool
def look(number: int) -> str:
    """Look at a page."""
    return f"Page {number}."


def thinker(request):
    done = sum(message.role == "tool" for message in request.messages)
    if done == 4:
        return Reply("Done.", thinking="Enough.")
    return Reply(calls=[ToolCall("look", {"number": done})], thinking=f"Step {done}.")


class EditOnce(Hook):
    def __init__(self, position, edit):
        self.position, self.edit = position, edit

    def before_request(self, run):
        if len(run.steps) == 3:
            run.history[self.position] = self.edit(run.history[self.position])


def thinking_sent(llm):
    assert not any(exchange.error for exchange in llm.trace)
    return [m.thinking[-2] for m in llm.trace[-1].request.messages if m.thinking]


@pytest.mark.parametrize(
    ("position", "edit", "kept"),
    [
        (0, lambda message: message, "0123"),
        (0, lambda message: replace(message, text="Another task."), "3"),
        (4, lambda message: replace(message, text="[cleared]"), "013"),
        (6, lambda message: replace(message, text="[cleared]"), "0123"),
        (3, lambda message: Message("assistant", calls=message.calls), "03"),
    ],
    ids=["no edit", "the task", "an old result", "the newest result", "one block in the middle"],
)
def test_only_thinking_that_an_edit_has_made_stale_is_left_out(position, edit, kept):
    llm = connect(thinker)
    result = Agent(llm.anthropic(), "m", [look], hooks=[EditOnce(position, edit)]).run("Go.")
    assert result.ok and thinking_sent(llm) == list(kept)


@pytest.mark.parametrize(("system", "kept"), [("", "0123"), ("Be brief.", "23")])
def test_another_agent_can_resume(system, kept):
    llm = connect(thinker)
    stopped = Agent(llm.anthropic(), "m", [look], limits=Limits(max_steps=2)).run("Go.")
    assert Agent(llm.anthropic(), "m", [look], system=system).resume(stopped).ok
    assert thinking_sent(llm) == list(kept)

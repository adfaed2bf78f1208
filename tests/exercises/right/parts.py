"""Helpers like those that the chapters offer to a learner's loop."""

import json

from course_lib.agent import Agent, Limits


def ask(client, model, tools, messages, **options):
    return client.messages.create(
        model=model,
        max_tokens=500,
        system="Be brief.",
        tools=[tool.anthropic() for tool in tools],
        messages=messages,
        **options,
    )


def calls_in(reply):
    return [block for block in reply.content if block.type == "tool_use"]


def text_of(reply):
    return "\n".join(getattr(block, "text", "") for block in reply.content).strip()


def run_call(tools, call):
    try:
        chosen = next(tool for tool in tools if tool.name == call.name)
        text, failed = json.dumps(chosen(**call.input)), False
    except Exception as error:
        text, failed = repr(error), True
    content = [{"type": "text", "text": text}]
    return {"type": "tool_result", "tool_use_id": call.id, "content": content, "is_error": failed}


def turn(reply, results):
    blocks = [block.model_dump(exclude_none=True) for block in reply.content]
    return [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


def on_agent(client, model, tools, task, max_steps=10, seconds=60):
    limits = Limits(max_steps=max_steps, timeout=seconds)
    result = Agent(client, model, tools, limits=limits).run(task)
    return result.answer if result.ok else f"Stopped: {result.detail}"

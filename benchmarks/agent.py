"""Time per step of Agent and two frameworks, against bare SDK loops on the same mock."""

import asyncio
import sys
from collections.abc import Callable
from typing import Any

import httpx2
import openai

from benchmarks.timing import medians, report
from course_lib import Planner, connect
from course_lib.agent import Agent, Hook
from course_lib.tools import calculator, clothing_tip, get_weather

TOOLS = [get_weather, clothing_tip, calculator]
SCHEMAS = [tool.openai() for tool in TOOLS]
BY_NAME = {tool.name: tool for tool in TOOLS}
TASK = "What is the weather in Beijing, and what should I wear?"
WITH_USAGE = {"include_usage": True}  # as a loop with a token budget has to ask
ROUNDS = 200
REACT = """Answer the question. You have these tools:
{tools}
Use the following format:
Thought: what to do
Action: one of [{tool_names}]
Action Input: the input
Observation: the result
Final Answer: the answer

Question: {input}
Thought:{agent_scratchpad}"""


def result_of(call_id: str, name: str, arguments: str) -> dict[str, str]:
    return {"role": "tool", "tool_call_id": call_id, "content": BY_NAME[name].run(arguments)}


def results_of(message: Any) -> list[dict[str, str]]:
    return [result_of(c.id, c.function.name, c.function.arguments) for c in message.tool_calls]


def bare_loop(client: Any) -> object:
    messages: list[Any] = [{"role": "user", "content": TASK}]
    while True:
        response = client.chat.completions.create(model="m", tools=SCHEMAS, messages=messages)
        message = response.choices[0].message
        if not message.tool_calls:
            return message.content
        messages += [message, *results_of(message)]


async def awaited_loop(client: Any) -> object:
    messages: list[Any] = [{"role": "user", "content": TASK}]
    while True:
        response = await client.chat.completions.create(model="m", tools=SCHEMAS, messages=messages)
        message = response.choices[0].message
        if not message.tool_calls:
            return message.content
        messages += [message, *results_of(message)]


def streamed_loop(client: Any) -> object:
    """With the raw chunks, and not the SDK's helper that joins them."""
    messages: list[Any] = [{"role": "user", "content": TASK}]
    while True:
        text, calls = "", {}
        for chunk in client.chat.completions.create(
            model="m", tools=SCHEMAS, messages=messages, stream=True, stream_options=WITH_USAGE
        ):
            if not chunk.choices:
                continue
            delta = chunk.choices[0].delta
            text += delta.content or ""
            for piece in delta.tool_calls or ():
                function = {"name": piece.function.name, "arguments": ""}
                opened = {"id": piece.id, "type": "function", "function": function}
                calls.setdefault(piece.index, opened)
                calls[piece.index]["function"]["arguments"] += piece.function.arguments or ""
        if not calls:
            return text
        messages.append({"role": "assistant", "tool_calls": list(calls.values())})
        messages += [result_of(call["id"], **call["function"]) for call in calls.values()]


class Listener(Hook):
    def on_text(self, run: object, text: str) -> None:
        pass


def main() -> int:
    from langchain.agents import create_agent
    from langchain_classic.agents import AgentExecutor, create_react_agent
    from langchain_core.prompts import PromptTemplate

    llm = connect(Planner(), max_requests=None)
    client, runner = llm.openai(), asyncio.Runner()
    http = httpx2.AsyncClient(trust_env=False)
    async_client = openai.AsyncOpenAI(base_url=llm.base_url, api_key=llm.api_key, http_client=http)
    plain, streamed = Agent(client, "m", TOOLS), Agent(client, "m", TOOLS, hooks=[Listener()])
    awaited, tools = Agent(async_client, "m", TOOLS), [tool.langchain() for tool in TOOLS]
    graph = create_agent(llm.langchain(), tools)
    react = create_react_agent(llm.langchain(), tools, PromptTemplate.from_template(REACT))
    executor = AgentExecutor(agent=react, tools=tools)
    loops: dict[str, Callable[[], object]] = {
        "bare plain": lambda: bare_loop(client),
        "plain": lambda: plain.run(TASK).answer,
        "bare streamed": lambda: streamed_loop(client),
        "streamed": lambda: streamed.run(TASK).answer,
        "bare awaited": lambda: runner.run(awaited_loop(async_client)),
        "awaited": lambda: runner.run(awaited.arun(TASK)).answer,
        "create_agent": lambda: (
            graph.invoke({"messages": [{"role": "user", "content": TASK}]})["messages"][-1].text
        ),
        "AgentExecutor": lambda: executor.invoke({"input": TASK})["output"],
    }
    steps = {}
    for name, loop in loops.items():
        before = len(llm.trace)
        assert "wear" in str(loop()), f"{name} did not solve the task"
        steps[name] = len(llm.trace) - before
    step = {name: seconds / steps[name] for name, seconds in medians(loops, ROUNDS).items()}
    runner.close()
    for name in ("create_agent", "AgentExecutor"):
        ratio = step[name] / step["bare plain"]
        print(f"{name}: {step[name] * 1000:.2f} ms a step; ratio {ratio:.2f}")
    held = [
        report(f"Agent, {mode} step", step[mode], "a bare SDK loop", step[f"bare {mode}"], target)
        for mode, target in (("plain", 1.1), ("streamed", 1.1), ("awaited", 1.15))
    ]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())

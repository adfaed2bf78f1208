from langchain_classic.agents import AgentExecutor
from langchain_core.callbacks import BaseCallbackHandler


def by_handler(agent, tools, task):
    cities = []

    class Listener(BaseCallbackHandler):
        def on_agent_action(self, action, **kwargs):
            if action.tool == "get_weather":
                cities.append(action.tool_input["city"])

    AgentExecutor(agent=agent, tools=tools).invoke({"input": task}, {"callbacks": [Listener()]})
    return cities


class Spent(RuntimeError):
    pass


class CountingDown(BaseCallbackHandler):
    def __init__(self, limit):
        self.left, self.raise_error = limit, True

    def on_llm_start(self, *arguments, **kwargs):
        if self.left <= 0:
            raise Spent

    def on_llm_end(self, response, **kwargs):
        for (generation,) in response.generations:
            self.left -= (generation.message.usage_metadata or {}).get("total_tokens", 0)


class NamedAtTheEnd(BaseCallbackHandler):
    def __init__(self):
        self.rows, self.starts = [], {}

    def on_tool_start(self, serialized, input_str, **kwargs):
        self.starts[kwargs["run_id"]] = [serialized["name"], dict(kwargs["inputs"])]

    def on_tool_end(self, output, **kwargs):
        self.rows.append([kwargs["name"], self.starts[kwargs["run_id"]][1], f"{output}"])

    def on_tool_error(self, error, **kwargs):
        self.rows.append([*self.starts[kwargs["run_id"]], f"error: {error}"])


def walking_up(db):
    starts, open_calls = {}, {}
    query = "SELECT run_id, parent_id, kind, phase, text FROM events ORDER BY time"
    for run, parent, kind, phase, text in db.execute(query):
        if phase != "start":
            open_calls.pop(run, None)
            continue
        starts[run] = starts.get(parent, text)
        if kind == "tool":
            open_calls[run] = [text, starts[run]]
    return list(open_calls.values())


RIGHT = {
    "intermediate-steps": [by_handler],
    "budget-handler": [CountingDown],
    "ledger-handler": [NamedAtTheEnd],
    "unfinished-calls": [walking_up],
}

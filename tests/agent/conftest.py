import asyncio

import pytest

from course_lib.agent import Agent, Hook, Retry


class Listener(Hook):
    """Keeps the text of each reply, as a display would."""

    def __init__(self):
        self.replies, self.discarded = [], []

    def before_request(self, run):
        self.replies.append([])

    def on_text(self, run, text):
        self.replies[-1].append(text)

    def on_discard(self, run):
        self.discarded.append("".join(self.replies[-1]))
        self.replies[-1] = []


class AwaitedAgent(Agent):
    def run(self, task):
        return asyncio.run(self.arun(task))

    def resume(self, result, task=None):
        return asyncio.run(self.aresume(result, task))


@pytest.fixture
def listener():
    return Listener()


@pytest.fixture(params=["anthropic", "chat", "responses"])
def make_agent(request):
    """An Agent on each protocol in turn, with no waiting between retries."""

    def make(llm, tools=(), mode="plain", **options):
        client = llm.anthropic() if request.param == "anthropic" else llm.openai()
        options.setdefault("retry", Retry(delay=0))
        if mode == "streamed":
            options["hooks"] = [*options.get("hooks", ()), Listener()]
        kind = AwaitedAgent if mode == "awaited" else Agent
        return kind(client, llm.model_name, tools, api=request.param, **options)

    return make


@pytest.fixture(params=["plain", "streamed", "awaited"])
def mode(request):
    return request.param

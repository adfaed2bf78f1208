"""Providers on the loopback address that are as strict as the real ones are reported to be."""

import json
import threading
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from course_lib import Planner, ProviderError, Reply, wire
from course_lib.conversation import estimate_request
from course_lib.mock.generation import finish_reply

KEY = "sk-dummy-Zq81/xW4+Lm0pR7tB2vN9cKe"
HI = [{"role": "user", "content": "Hi"}]
TASK = "What is the temperature in Oslo, and what is (25 + 7) * 2?"
USAGE = (111, 22)


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict

    @property
    def api(self):
        return next((n for n, p in wire.PROTOCOLS.items() if self.path.endswith(p.PATH)), None)


class StandIn(ThreadingHTTPServer):
    """`behave(seen)` gives a status, a body and perhaps headers. An iterator is a stream."""

    def __init__(self, behave):
        super().__init__(("127.0.0.1", 0), Handler)
        self.behave, self.seen = behave, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        seen = Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.seen.append(seen)
        status, content, *headers = self.server.behave(seen)
        whole = isinstance(content, dict | list | bytes)
        self.send_response(status)
        self.send_header("content-type", "application/json" if whole else "text/event-stream")
        for name, value in dict(*headers).items():
            self.send_header(name, value)
        self.end_headers()
        if whole:
            self.wfile.write(content if type(content) is bytes else json.dumps(content).encode())
            return
        try:
            for event in content:
                self.wfile.write(event if type(event) is bytes else wire.frame(event))
        except OSError:
            pass

    def log_message(self, *details):
        pass


def chunk(text, reason=None):
    return {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": reason}]}


def refuse(seen, message, param=None, kind="invalid_request"):
    return wire.encode_error(seen.api or "chat", ProviderError(kind, message, param))


def answer(seen, model=None, edit=lambda body: None):
    """The reply of a provider that keeps its protocol's rules, and counts its own way."""
    protocol = wire.PROTOCOLS[seen.api]
    try:
        request = protocol.decode_request(seen.body)
        protocol.check_request(seen.body, request)
    except ProviderError as error:
        return wire.encode_error(seen.api, error)
    reply = finish_reply(request, (model or Planner())(request), 1)
    reply = replace(reply, usage=type(reply.usage)(*USAGE))
    body = protocol.encode_reply(reply, request, f"real{len(request.messages)}")
    edit(body)
    return 200, protocol.stream_reply(body, request) if request.stream else body


def unsupported(seen, *names):
    for name in names:
        if name in seen.body:
            message = f"Unsupported parameter: '{name}' is not supported with this model."
            return refuse(seen, message, name)
    return None


def gpt_6(seen, model=None):
    """Tools only on Responses, no stop or temperature, and reasoning items that must return."""
    if seen.api == "anthropic":
        return refuse(seen, "Invalid URL", kind="not_found")
    if refusal := unsupported(seen, "stop", "temperature", "max_tokens"):
        return refusal
    if seen.api == "chat":
        if seen.body.get("tools") and seen.body.get("reasoning_effort") != "none":
            message = (
                "Function tools with reasoning_effort are not supported for this model in"
                " /v1/chat/completions. Use /v1/responses, or set reasoning_effort to 'none'."
            )
            return refuse(seen, message, "reasoning_effort")
        return answer(seen, model)
    items = seen.body["input"] if isinstance(seen.body["input"], list) else []
    signed = {item.get("encrypted_content") for item in items}
    for item in items:
        if item.get("call_id", "").endswith("_1st") and item["call_id"] not in signed:
            return refuse(seen, "A function_call was provided without its reasoning item.")

    def edit(body):
        if calls := [item for item in body["output"] if item["type"] == "function_call"]:
            calls[0]["call_id"] = f"call_{'x' * 45}{len(items)}_1st"  # too long for Chat
            reasoning = {"type": "reasoning", "id": f"rs_{body['id']}", "summary": []}
            body["output"].insert(0, reasoning | {"encrypted_content": calls[0]["call_id"]})

    return answer(seen, model, edit)


def claude(seen, model=None):
    """No temperature, and signed thinking blocks that must return."""
    if seen.api != "anthropic":
        return refuse(seen, "Not found", kind="not_found")
    if "temperature" in seen.body:
        return refuse(seen, "`temperature` is deprecated for this model.")
    thinking = {"type": "thinking", "thinking": "Let me think.", "signature": "signed"}
    for message in seen.body["messages"]:
        blocks = message["content"] if isinstance(message["content"], list) else []
        if any(block["type"] == "thinking" and block["signature"] != "signed" for block in blocks):
            return refuse(seen, "Invalid `signature` in `thinking` block")
        own = any(block.get("id", "").startswith("toolu_") for block in blocks)
        if own and not thinking.items() <= blocks[0].items():
            return refuse(seen, "Expected `thinking`, but found `tool_use`.")

    def edit(body):
        calls = [block for block in body["content"] if block["type"] == "tool_use"]
        for call in calls:
            call["id"] = f"toolu_{call['id']}"
        if calls:
            body["content"].insert(0, thinking)

    return answer(seen, model, edit)


def compatible(seen, model=None):
    """Only Chat Completions, with odd ids and stop reasons, and fields that must return."""
    if seen.api != "chat":
        return 404, b"404 page not found"
    if "max_completion_tokens" in seen.body:
        detail = [
            {"loc": ["body", "max_completion_tokens"], "msg": "Extra inputs are not permitted"}
        ]
        return 422, {"detail": detail}
    for message in seen.body["messages"]:
        for call in message.get("tool_calls") or ():
            if call["id"].startswith("functions.") and not (
                call.get("extra_content") == {"signature": call["id"]}
                and message.get("reasoning_content") == "Let me think."
            ):
                return refuse(seen, "reasoning_content and extra_content must be passed back.")

    def edit(body):
        choice = body["choices"][0]
        for number, call in enumerate(choice["message"].get("tool_calls", ())):
            call["id"] = f"functions.f:{len(seen.body['messages'])}:{number}"
            call["extra_content"] = {"signature": call["id"]}
            choice["message"]["reasoning_content"] = "Let me think."
            choice["finish_reason"] = "stop"

    return answer(seen, model, edit)


def counting(seen, model=None, window=None):
    """Counts honestly and keeps to the limit. With a `window`, it drops messages as Ollama does."""
    protocol = wire.PROTOCOLS[seen.api]
    request = protocol.decode_request(seen.body)
    while window and estimate_request(request) > window and len(request.messages) > 1:
        request = replace(request, messages=request.messages[1:])
    tokens = min(estimate_request(request), window or 10**9)
    reply = finish_reply(request, model(request) if model else Reply("Done."), tokens)
    body = protocol.encode_reply(reply, request, "real")
    return 200, protocol.stream_reply(body, request) if request.stream else body


def create(llm, api, text="Hi", limit=300, **fields):
    """One request through the real SDK, without its retries."""
    messages = [{"role": "user", "content": text}]
    if api == "anthropic":
        fields = {"max_tokens": limit, "messages": messages} | fields
        return llm.anthropic(max_retries=0).messages.create(model=llm.model_name, **fields)
    client = llm.openai(max_retries=0)
    if api == "chat":
        fields = {"max_completion_tokens": limit, "messages": messages} | fields
        return client.chat.completions.create(model=llm.model_name, **fields)
    fields = {"max_output_tokens": limit, "input": text} | fields
    return client.responses.create(model=llm.model_name, **fields)


def client_for(llm, api):
    return llm.anthropic() if api == "anthropic" else llm.openai()


def provider_of(api):
    return "anthropic" if api == "anthropic" else "openai"

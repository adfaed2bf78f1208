import time
from concurrent.futures import ThreadPoolExecutor, wait

import anthropic


class Stopped(Exception):
    pass


def in_time(deadline, work, *arguments, **options):
    if (left := deadline - time.monotonic()) > 0:
        future = ThreadPoolExecutor(1).submit(work, *arguments, **options)
        if wait([future], left).done:
            return future.result()
    raise Stopped("the time is up")


def run_with_retry(tool, arguments):
    try:
        return tool.run(arguments)
    except (TimeoutError, ConnectionError):
        if not tool.idempotent:  # it may have had its effect
            raise
        return tool.run(arguments)


def retried_result(tools, call):
    result = {"type": "tool_result", "tool_use_id": call.id}
    by_name = {tool.name: tool for tool in tools}
    try:
        if call.name not in by_name:
            raise LookupError(f"Unknown tool. The tools are: {', '.join(by_name)}.")
        return result | {"content": run_with_retry(by_name[call.name], call.input)}
    except Exception as error:
        return result | {"content": f"Error: {error}", "is_error": True}


def sturdy_loop(client, model, tools, task, max_steps=12, max_tokens=50_000, seconds=60):
    deadline = time.monotonic() + seconds
    request = {"model": model, "max_tokens": 2048, "tools": [t.anthropic() for t in tools]}
    messages, spent, failures, seen = [{"role": "user", "content": task}], 0, 0, []
    try:
        for _ in range(max_steps):
            if spent >= max_tokens:
                raise Stopped("the token budget is spent")
            reply = in_time(deadline, client.messages.create, **request, messages=messages)
            spent += reply.usage.input_tokens + reply.usage.output_tokens
            if reply.stop_reason not in ("end_turn", "tool_use"):
                raise Stopped(f"the reply ended with {reply.stop_reason}")
            calls = [block for block in reply.content if block.type == "tool_use"]
            if not calls:
                text = "".join(block.text for block in reply.content if block.type == "text")
                return text.strip() or "Stopped: the reply was empty."
            results = [in_time(deadline, retried_result, tools, call) for call in calls]
            failures = failures + 1 if all(r.get("is_error") for r in results) else 0
            if failures == 3:
                raise Stopped("three steps in a row have failed")
            seen.append(([(c.name, c.input) for c in calls], [r["content"] for r in results]))
            if seen.count(seen[-1]) == 3:
                raise Stopped("the model is going in circles")
            messages.append({"role": "assistant", "content": reply.content})
            messages.append({"role": "user", "content": results})
        raise Stopped("the step cap was reached")
    except (Stopped, anthropic.APIError) as why:  # the SDK has retried what is transient
        return f"Stopped: {why}."

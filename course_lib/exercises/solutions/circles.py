import json
from collections import Counter

from .result_of import result_of


def wary_loop(client, model, tools, task):
    messages, seen = [{"role": "user", "content": task}], Counter()
    schemas = [tool.anthropic() for tool in tools]
    for _ in range(10):
        reply = client.messages.create(
            model=model, max_tokens=1024, tools=schemas, messages=messages
        )
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return "".join(b.text for b in reply.content if b.type == "text")
        results = [result_of(tools, call) for call in calls]
        for call, result in zip(calls, results, strict=True):
            key = (call.name, json.dumps(call.input, sort_keys=True), result["content"])
            seen[key] += 1
            if seen[key] == 3:
                return f"Stopped: {call.name} gave the same result three times."
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": results})
    return "Stopped: no answer after 10 steps."

from .result_of import result_of


def budget_loop(client, model, tools, task, max_steps=12, max_tokens=50_000):
    messages, spent = [{"role": "user", "content": task}], 0
    request = {"model": model, "max_tokens": 2048, "tools": [t.anthropic() for t in tools]}
    for _ in range(max_steps):
        if spent >= max_tokens:
            return "Stopped: the token budget is spent."
        reply = client.messages.create(**request, messages=messages)
        spent += reply.usage.input_tokens + reply.usage.output_tokens
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            text = "".join(block.text for block in reply.content if block.type == "text")
            return text.strip() or "Stopped: the reply was empty."
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": [result_of(tools, c) for c in calls]})
    return "Stopped: the step cap was reached."

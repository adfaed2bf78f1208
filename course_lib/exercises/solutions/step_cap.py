from .result_of import result_of


def my_loop(client, model, tools, task, max_steps=10):
    messages = [{"role": "user", "content": task}]
    schemas = [tool.anthropic() for tool in tools]
    for _ in range(max_steps):
        reply = client.messages.create(
            model=model, max_tokens=1024, tools=schemas, messages=messages
        )
        text = "".join(block.text for block in reply.content if block.type == "text")
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return text
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": [result_of(tools, c) for c in calls]})
    return f"Stopped: no answer after {max_steps} steps."

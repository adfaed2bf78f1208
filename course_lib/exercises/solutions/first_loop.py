from .result_of import result_of


def my_loop(client, model, tools, task):
    messages = [{"role": "user", "content": task}]
    schemas = [tool.anthropic() for tool in tools]
    for _ in range(10):
        reply = client.messages.create(
            model=model, max_tokens=1024, tools=schemas, messages=messages
        )
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            return "".join(b.text for b in reply.content if b.type == "text")
        results = [result_of(tools, call) for call in calls]
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": results})
    return "Stopped: no answer after 10 steps."

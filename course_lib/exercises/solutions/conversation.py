from .result_of import result_of


def converse(client, model, tools, tasks):
    messages, answers = [], []
    schemas = [tool.anthropic() for tool in tools]
    for task in tasks:
        messages.append({"role": "user", "content": task})
        for _ in range(10):
            reply = client.messages.create(
                model=model, max_tokens=1024, tools=schemas, messages=messages
            )
            messages.append({"role": "assistant", "content": reply.content})
            calls = [block for block in reply.content if block.type == "tool_use"]
            if not calls:
                break
            results = [result_of(tools, call) for call in calls]
            messages.append({"role": "user", "content": results})
        answers.append("".join(b.text for b in reply.content if b.type == "text"))
    return answers

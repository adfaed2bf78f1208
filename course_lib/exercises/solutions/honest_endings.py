def honest_loop(client, model, tools, task):
    by_name = {tool.name: tool for tool in tools}
    schemas = [tool.openai() for tool in tools]
    messages = [{"role": "user", "content": task}]
    for _ in range(10):
        response = client.chat.completions.create(model=model, tools=schemas, messages=messages)
        reason, message = response.choices[0].finish_reason, response.choices[0].message
        if message.refusal:
            return "Stopped: the model refused."
        if reason not in ("stop", "tool_calls"):  # such as "length" or "content_filter"
            return f"Stopped: the reply ended with {reason}."
        if not message.tool_calls:
            return message.content or "Stopped: the reply was empty."
        messages.append(message)
        for call in message.tool_calls:
            try:
                output = by_name[call.function.name].run(call.function.arguments)
            except Exception as error:
                output = f"Error: {error}"
            messages.append({"role": "tool", "tool_call_id": call.id, "content": output})
    return "Stopped: no answer after 10 steps."

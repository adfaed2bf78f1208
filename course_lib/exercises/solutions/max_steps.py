def wrap_up_loop(client, model, tools, task, max_steps):
    items = [{"role": "user", "content": task}]
    schemas = [tool.responses() for tool in tools]
    by_name = {tool.name: tool for tool in tools}
    for step in range(1, max_steps + 1):
        choice = "none" if step == max_steps else "auto"
        response = client.responses.create(
            model=model, tools=schemas, tool_choice=choice, input=items
        )
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            break
        items += response.output
        for call in calls:
            try:
                output = by_name[call.name].run(call.arguments)
            except Exception as error:
                output = f"Error: {error}"
            items.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": output}
            )
    return response.output_text

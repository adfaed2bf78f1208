def tool_message(call, tools):
    by_name = {tool.name: tool for tool in tools}
    name = call.function.name
    if name not in by_name:
        content = f"Error: unknown tool {name}. The tools are: {', '.join(by_name)}."
    else:
        try:
            content = by_name[name].run(call.function.arguments)
        except Exception as error:
            content = f"Error: {type(error).__name__}: {error}"
    return {"role": "tool", "tool_call_id": call.id, "content": content}

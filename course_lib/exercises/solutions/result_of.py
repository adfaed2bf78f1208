def result_of(tools, call):
    result = {"type": "tool_result", "tool_use_id": call.id}
    by_name = {tool.name: tool for tool in tools}
    try:
        if call.name not in by_name:
            raise LookupError(f"Unknown tool. The tools are: {', '.join(by_name)}.")
        return result | {"content": by_name[call.name].run(call.input)}
    except Exception as error:
        return result | {"content": f"Error: {error}", "is_error": True}

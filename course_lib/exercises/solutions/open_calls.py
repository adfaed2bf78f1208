def close_calls(messages):
    turns = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
    if not turns:
        return messages
    before, after = messages[: turns[-1] + 1], messages[turns[-1] + 1 :]
    ids = [block["id"] for block in before[-1]["content"] if block["type"] == "tool_use"]
    if not ids:
        return messages
    known = {result["tool_use_id"]: result for m in after for result in m["content"]}
    stopped = {"type": "tool_result", "content": "Error: stopped.", "is_error": True}
    results = [known.get(id_, stopped | {"tool_use_id": id_}) for id_ in ids]
    return [*before, {"role": "user", "content": results}]

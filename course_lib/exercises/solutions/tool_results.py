from .result_of import result_of


def results_message(reply, tools):
    calls = [block for block in reply.content if block.type == "tool_use"]
    return {"role": "user", "content": [result_of(tools, call) for call in calls]}

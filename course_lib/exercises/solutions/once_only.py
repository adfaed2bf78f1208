from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage


def once_only(names):
    used = set()

    @wrap_tool_call
    def guard(request, handler):
        call = request.tool_call
        if call["name"] in names and call["name"] in used:
            text = f"{call['name']} may run only once."
            return ToolMessage(text, tool_call_id=call["id"], status="error")
        used.add(call["name"])
        return handler(request)

    return guard

from langchain_core.messages import ToolMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode


def sturdy_graph(model, tools):
    def think(state):
        return {"messages": [model.bind_tools(tools).invoke(state["messages"])]}

    def route(state):
        reply = state["messages"][-1]
        return "tools" if reply.tool_calls or reply.invalid_tool_calls else END

    def answer_broken(state):
        reply = [message for message in state["messages"] if message.type == "ai"][-1]
        text = "The arguments were not valid JSON. Send the call again."
        results = [
            ToolMessage(text, tool_call_id=call["id"], status="error")
            for call in reply.invalid_tool_calls
        ]
        return {"messages": results}

    builder = StateGraph(MessagesState)
    builder.add_node("model", think)
    builder.add_node("tools", ToolNode(tools, handle_tool_errors=True))
    builder.add_node("broken", answer_broken)
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", route, ["tools", END])
    builder.add_edge("tools", "broken")
    builder.add_edge("broken", "model")
    return builder.compile()

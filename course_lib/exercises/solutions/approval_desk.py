from langgraph.types import Command


def run_with_approval(agent, task, thread, allowed):
    state = agent.invoke({"messages": task}, thread)
    while "__interrupt__" in state:
        decisions = [
            {"type": "approve" if allowed(call["name"], call["args"]) else "reject"}
            for call in state["__interrupt__"][0].value["action_requests"]
        ]
        state = agent.invoke(Command(resume={"decisions": decisions}), thread)
    return state["messages"][-1].text

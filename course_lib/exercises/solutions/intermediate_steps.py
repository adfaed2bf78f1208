from langchain_classic.agents import AgentExecutor


def cities_asked(agent, tools, task):
    executor = AgentExecutor(agent=agent, tools=tools, return_intermediate_steps=True)
    steps = executor.invoke({"input": task})["intermediate_steps"]
    actions = [action for action, _ in steps if action.tool == "get_weather"]
    return [action.tool_input["city"] for action in actions]

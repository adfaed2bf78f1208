from course_lib.react import Finish, ReActParseError, first_step, parse_react

HOW = (
    "Use this format:\nThought: what to do next\nAction: the name of one tool\n"
    "Action Input: its input\nObservation: its result\n... (repeat as needed)\n"
    "Final Answer: the answer"
)


def observe(tools, action):
    by_name = {tool.name: tool for tool in tools}
    if action.tool not in by_name:
        return f"Error: unknown tool {action.tool}. Use one of: {', '.join(by_name)}."
    try:
        return by_name[action.tool](action.input)
    except Exception as error:
        return f"Error: {error}"


def sturdy_loop(client, model, tools, task):
    listing = "\n".join(f"{tool.name}: {tool.description}" for tool in tools)
    prompt = f"You can use these tools:\n{listing}\n\n{HOW}\n\nQuestion: {task}\nThought:"
    unreadable = 0
    for _ in range(10):
        messages = [{"role": "user", "content": prompt}]
        reply = client.chat.completions.create(model=model, messages=messages)
        text = reply.choices[0].message.content or ""
        try:
            step = parse_react(text)
        except ReActParseError as error:
            unreadable += 1
            if unreadable == 3:
                return "Stopped: three unreadable replies in a row."
            observation = str(error)
        else:
            if isinstance(step, Finish):
                return step.answer
            observation, unreadable = observe(tools, step), 0
        prompt += f"{first_step(text)}\nObservation: {observation}\nThought:"
    return "Stopped: no answer after 10 steps."

import ast
import json

from course_lib.agent import Agent, Limits
from course_lib.agent.feedback import CodeCheck
from course_lib.tools import tool
from tests.exercises.right.parts import ask, calls_in, run_call, text_of, turn


def counting_down(client, model, tools, task, max_steps=12, max_tokens=50_000):
    messages = [{"role": "user", "content": task}]
    while max_steps > 0 and max_tokens > 0:
        reply = ask(client, model, tools, messages)
        max_steps -= 1
        max_tokens -= reply.usage.input_tokens + reply.usage.output_tokens
        if reply.stop_reason != "tool_use":
            return text_of(reply)
        messages += turn(reply, [run_call(tools, call) for call in calls_in(reply)])
    return "Stopped, out of budget"


def on_agent(client, model, tools, task, max_steps=12, max_tokens=50_000, seconds=60):
    limits = Limits(max_steps=max_steps, max_tokens=max_tokens, timeout=seconds)
    result = Agent(client, model, tools, limits=limits).run(task)
    return result.answer if result.ok else f"Stopped: {result.detail}"


def in_one_program(box, code, cases):
    program = [code, "import json", "_report = []"]
    for call in cases:
        program += [f"try:\n    _report.append(['returned', repr({call})])"]
        program += ["except Exception as e:\n    _report.append(['raised', repr(e).split('(')[0]])"]
    ran = box.run("\n".join([*program, "print('\\nREPORT' + json.dumps(_report))"]))
    if not ran.ok or "\nREPORT" not in ran.stdout:
        return [f"{next(iter(cases))} did not return: the program did not get to its end."]
    report = json.loads(ran.stdout.splitlines()[-1].removeprefix("REPORT"))

    def equals(text, value):
        try:
            return ast.literal_eval(text) == value
        except (SyntaxError, ValueError):
            return False

    return [
        f"{call} {how} {text}, expected {value!r}"
        for (call, value), (how, text) in zip(cases.items(), report, strict=True)
        if how == "raised" or not equals(text, value)
    ]


def mend_with(layout):
    def mend(loop, client, model, box, code, cases, max_steps=12, max_tokens=50_000):
        verdicts = {}

        @tool(description="Try a version.")
        def attempt(function: str):
            verdicts[function] = CodeCheck(box, cases)(function)
            return verdicts[function].text

        loop(client, model, [attempt], layout(code), max_steps, max_tokens)
        return next((f"{source}\n" for source, passed in verdicts.items() if passed), None)

    return mend


in_tags = mend_with(lambda code: f"Repair <code>{code}</code>")
after_an_example = mend_with(lambda code: json.dumps(["def f(x):\n    return x", code]))

RIGHT = {
    "capstone-budgets": [counting_down],
    "capstone-sturdy": [on_agent],
    "capstone-tests": [in_one_program],
    "capstone-mend": [in_tags, after_an_example],
    "capstone": [[on_agent, in_tags]],
}

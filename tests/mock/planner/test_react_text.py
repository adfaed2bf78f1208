import json
from dataclasses import asdict

import pytest

from course_lib import connect, faults
from course_lib.conversation import Message, Request
from course_lib.faults.messy import STYLES
from course_lib.mock.generation import finish_reply
from course_lib.mock.planner import Planner
from course_lib.react import Action, Finish, ReActParseError, parse_react
from course_lib.tools import calculator, clothing_tip, get_weather

TOOLS = {tool.name: tool for tool in (get_weather, calculator, clothing_tip)}
LISTED = "\n".join(f"{tool.name}: {tool.description}" for tool in TOOLS.values())
BULLETS = "\n".join(f"- {tool.name}: {tool.description}" for tool in TOOLS.values())
TASK = "Calculate (12 + 7) * 3, then tell me the weather in Beijing and what to wear."
CALLS = [("calculate", "(12 + 7) * 3"), ("get_weather", "Beijing"), ("clothing_tip", "22")]

CLASSIC = """Do your best to answer. You may use the following tools:

{tools}

Use the following format:

Question: the input question you must answer
Thought: think about what to do
Action: the action to take, should be one of [{tool_names}]
Action Input: the input to the action
Observation: the result of the action
... (this Thought/Action/Action Input/Observation can repeat N times)
Thought: I now know the final answer
Final Answer: the final answer to the original input question

Begin!

Question: {input}
Thought:{agent_scratchpad}"""
REWORDED = """Tools at hand: {tools}
To use one of {tool_names}, write "Action:" and its name, then "Action Input:" and its input.
When you are done, write "Final Answer:" and the answer.

{input}
{agent_scratchpad}"""
CHINESE = """请回答问题。你可以使用以下工具：
{tools}

请使用以下格式：
问题：你必须回答的问题
思考：想一想该做什么
行动：[{tool_names}] 之一
行动输入：工具的输入
观察：工具的结果
最终答案：对问题的回答

开始！
问题：{input}
{agent_scratchpad}"""
BRACKETS = """Solve the task with Thought, Action and Observation steps. The actions are:
(1) get_weather[city], which gives the weather in a city.
(2) calculate[expression], which does a sum.
(3) clothing_tip[temperature], which says what to wear.
(4) Finish[answer], which ends the task.

Question: What is the weather in Lima?
Thought 1: I should look.
Action 1: get_weather[Lima]
Observation 1: 3°C
Thought 2: Done.
Action 2: Finish[3°C]

Question: {input}
{agent_scratchpad}"""
QUESTION_FIRST = """Question: {input}

Tools:
{tools}

Reply with:
Action: <tool>
Action Input: <input>
or with
Final Answer: <answer>
{agent_scratchpad}"""
NO_FORMAT = (
    "Answer the question. Tools: {tools}\n({tool_names})\nQuestion: {input}\n{agent_scratchpad}"
)


def filled(template, task=TASK, tools=LISTED):
    return template.format(
        tools=tools, tool_names=", ".join(TOOLS), input=task, agent_scratchpad=""
    )


def ask(messages, system="", stop=("\nObservation", "\n观察")):
    request = Request(tuple(messages), system=system, stop=stop)
    return finish_reply(request, Planner()(request), 0).text


def run(prompt, as_turns=False, style=lambda text: text, **options):
    messages, calls = [Message("user", prompt)], []
    for _ in range(8):
        text = style(ask(messages, **options))
        try:
            step = parse_react(text)
        except ReActParseError as error:
            result = str(error)
        else:
            if isinstance(step, Finish):
                return calls, step.answer
            tool = TOOLS[step.tool]
            calls.append((step.tool, step.input))
            result = tool.run(step.input) if isinstance(step.input, dict) else tool(step.input)
        if as_turns:
            messages += [Message("assistant", text), Message("user", f"Observation: {result}")]
        else:
            messages = [Message("user", f"{messages[0].text}{text}\nObservation: {result}\n")]
    raise AssertionError(f"No answer after {calls}")


@pytest.mark.parametrize("as_turns", [False, True])
@pytest.mark.parametrize("stop", [("\nObservation", "\n观察"), ()])
@pytest.mark.parametrize("tools", [LISTED, BULLETS], ids=["plain", "bullets"])
@pytest.mark.parametrize(
    "template",
    [CLASSIC, REWORDED, CHINESE, BRACKETS, QUESTION_FIRST, NO_FORMAT],
    ids=["classic", "reworded", "chinese", "brackets", "question-first", "no-format"],
)
def test_solves_a_task_under_any_prompt(template, tools, stop, as_turns):
    calls, answer = run(filled(template, tools=tools), as_turns, stop=stop)
    assert calls == CALLS
    assert "57" in answer and "Beijing: 22°C, sunny" in answer and "28°C" not in answer


@pytest.mark.parametrize(
    "prompt",
    [
        filled(QUESTION_FIRST.lower()),
        filled(CLASSIC, tools=json.dumps([asdict(t.spec) for t in TOOLS.values()], indent=2)),
        filled(
            REWORDED.replace("Tools at hand: {tools}", "You can use {tools}."),
            tools="get_weather (the weather), calculate (sums) and clothing_tip (what to wear)",
        ),
    ],
    ids=["lower-case labels", "tools as JSON", "tools in a sentence"],
)
def test_other_ways_to_write_a_prompt(prompt):
    calls, answer = run(prompt)
    assert [tool for tool, _ in calls] == [tool for tool, _ in CALLS]
    assert "57" in answer and "light jacket" in answer


@pytest.mark.parametrize(
    ("form", "written"),
    [
        ('Action: tool("input")', 'Action: get_weather("Beijing")'),
        ('Action:\n{"action": NAME, "action_input": INPUT}', '"action_input": "Beijing"}'),
    ],
)
def test_an_action_as_a_call_or_a_blob(form, written):
    prompt = f"Tools:\n{LISTED}\n\nWrite\n{form}\n\nQuestion: What should I wear in Beijing?\n"
    assert written in ask([Message("user", prompt)])
    calls, answer = run(prompt)
    assert [tool for tool, _ in calls] == ["get_weather", "clothing_tip"]
    assert "light jacket" in answer


def test_a_prompt_that_asks_for_a_pause():
    entries = "\n\n".join(f"{t.name}:\ne.g. {t.name}: x\n{t.description}" for t in TOOLS.values())
    system = f"Your actions are:\n\n{entries}\n\nAction: calculate: 1+1\nPAUSE\nAnswer: 2"
    messages = [Message("user", "What should I wear in Lima?")]
    for action, result in [("get_weather: Lima", "7°C"), ("clothing_tip: 7", "A coat.")]:
        text = ask(messages, system, stop=())
        assert text.endswith(f"\nAction: {action}\nPAUSE")
        messages += [Message("assistant", text), Message("user", f"Observation: {result}")]
    assert "\nAnswer: The weather in Lima: 7°C." in ask(messages, system, stop=())


@pytest.mark.parametrize("as_turns", [False, True])
@pytest.mark.parametrize("template", [CLASSIC, REWORDED], ids=["classic", "reworded"])
@pytest.mark.parametrize("style", STYLES)
def test_reads_its_own_messy_steps(style, template, as_turns):
    calls, answer = run(filled(template), as_turns, STYLES[style])
    assert calls == CALLS
    assert "57" in answer and "light jacket" in answer


def test_instructions_in_the_system_prompt():
    system = filled(CLASSIC).partition("Begin!")[0]
    for question in (TASK, f"Question: {TASK}"):
        assert run(question, as_turns=True, system=system)[0] == CALLS


def test_answers_in_the_format_of_the_prompt():
    assert "\n行动：get_weather\n行动输入：北京" in ask(
        [Message("user", filled(CHINESE, "北京多少度？"))]
    )
    numbered = ask([Message("user", filled(BRACKETS, "Weather in Oslo?") + "Thought 1:")])
    assert numbered.endswith("\nAction 1: get_weather[Oslo]")


def test_invents_an_observation_unless_it_is_stopped():
    prompt = [Message("user", filled(CLASSIC, "Weather in Beijing?"))]
    assert "Observation" not in ask(prompt)
    text = ask(prompt, stop=())
    assert "\nObservation: 28°C" in text and "Final Answer: 28°C" in text


def test_writes_prose_until_it_is_told_the_format():
    with pytest.raises(ReActParseError):
        parse_react(ask([Message("user", filled(NO_FORMAT))]))


def test_several_arguments_are_json():
    prompt = filled(CLASSIC, "What is 3 plus 4?", "add(a: int, b: int) -> int - Add two numbers.")
    assert parse_react(ask([Message("user", prompt)])) == Action("add", {"a": 3, "b": 4})


@pytest.mark.parametrize(
    ("template", "runs_on"),
    [(CLASSIC, False), (REWORDED, False), (NO_FORMAT, False), (CLASSIC, True), (REWORDED, True)],
    ids=["classic", "reworded", "bad", "classic-run-on", "reworded-run-on"],
)
def test_agent_executor_runs_unmodified(template, runs_on):
    from langchain_classic.agents import AgentExecutor, create_react_agent
    from langchain_core.prompts import PromptTemplate

    tools = [tool.langchain() for tool in TOOLS.values()]
    model = connect(Planner(), faults=[faults.messy_text("run_on", on=1)] * runs_on).langchain()
    agent = create_react_agent(model, tools, PromptTemplate.from_template(template))
    executor = AgentExecutor(
        agent=agent, tools=tools, return_intermediate_steps=True, handle_parsing_errors=True
    )
    result = executor.invoke({"input": TASK})
    steps = [(action.tool, action.tool_input) for action, _ in result["intermediate_steps"]]
    assert steps[-3:] == CALLS
    assert [tool for tool, _ in steps[:-3]] == ["_Exception"] * (template is NO_FORMAT or runs_on)
    assert "57" in result["output"] and "22°C" in result["output"]

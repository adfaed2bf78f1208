# ruff: noqa: E501 (the tables keep one entry to a line)
"""Seeded tasks from templates.txt, with tools, names and results that the Planner has not seen."""

import math
import random
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from course_lib.conversation import Message, Request, ToolCall, ToolSpec
from course_lib.mock.planner import Planner
from course_lib.react import Finish, parse_react
from course_lib.tools import calculate

LINES = Path(__file__).with_name("templates.txt").read_text(encoding="utf-8").splitlines()
TEMPLATES = [line for line in LINES if "=>" in line]
CITIES = {
    "en": "Paris|New York|Rio de Janeiro|Stratford-upon-Avon|Winston-Salem|Nice|Reading|Bath|Split"
    "|Mobile|Buffalo|St. Louis|São Paulo|Xi'an|Salt Lake City|Ho Chi Minh City|The Hague|Zürich"
    "|Hot Springs|Cold Lake|Dar es Salaam|Frankfurt am Main|Orange",
    "zh": "北京|上海市|呼和浩特|和田|天津|天水市|多伦多|鄂尔多斯|平度|度假村|气仙沼|都江堰|大同|那曲"
    "|乌鲁木齐|齐齐哈尔|和平市|维多利亚|多哈|温州|温哥华|冷水江|日照|昆明|三亚|四平|加德满都|可可西里",
}
# For each part: its usual name, its parameter's type and names, and descriptions.
TOOLS = {
    "weather": ("get_weather", "string", "city location q x input place", [
        "Get the current weather and temperature in a city.", "Returns the weather for a location.",
        "Current conditions and temperature for a place.", "查询城市的天气和气温。", "获取某地当前天气"]),
    "wear": ("clothing_tip", "number", "temperature t x degrees input", [
        "Suggest what to wear at a given temperature.", "Clothing advice for a temperature in °C.",
        "根据气温给出穿衣建议。", "按温度推荐衣服"]),
    "calc": ("calculate", "string", "expression q x input formula", [
        "Calculate the value of an arithmetic expression.", "Useful for when you need to do math.",
        "Evaluates a formula.", "计算数学表达式。", "做四则运算"]),
    "first": ("get_{y}", "string", "{x}_id id q x input", [
        "Look up the {y} of a {x}.", "Given a {x} id, return its {y}.", "查询{x}的{y}。", "根据{x}编号返回{y}"]),
    "second": ("get_{z}", "string", "{y} code q x input", [
        "Look up the {z} of a {y}.", "Returns the {z} for a given {y}.", "查询{y}的{z}。", "根据{y}获取{z}"]),
    "third": ("get_{w}", "string", "{z} key q x input", [
        "Look up the {w} of a {z}.", "Find a {z}'s {w}.", "查询{z}的{w}。", "输入{z}，返回{w}"]),
    "price": ("get_price", "string", "{x}_id sku q input", [
        "Get the price of a {x}.", "查询{x}的价格。"]),
    "where": ("locate", "string", "{x}_id q x input", [
        "Find the city that a {x} is in.", "查询{x}所在的城市。"]),
    "mail": ("send_email", "string", "to q", ["Send an email to an address.", "发送电子邮件。"]),
    "erase": ("delete_file", "string", "path x", ["Delete a file from the disk.", "删除一个文件。"]),
    "search": ("search", "string", "query q", ["Search the web for facts.", "在网上搜索资料。"]),
    "clock": ("get_time", "string", "city", ["Get the current time in a city.", "查询城市的当前时间。"]),
}  # fmt: skip
RESULTS = {
    "weather": ["{a}: {v}°C, sunny", "{v}", '{{"city": "{a}", "temperature": {v}}}', "{a}：晴，{v}度",
        "It is {v} degrees and cloudy in {a}.", '{{"humidity": 61, "temp_c": {v}}}', "湿度40%，气温{v}℃"],
    "calc": ["{v}", "{a} = {v}", '{{"result": {v}}}', "The result is {v}.", "结果是{v}。"],
    "price": ["{v}", "{a} costs {v} dollars.", '{{"id": "{a}", "price": {v}}}', "{a}的价格是{v}元。"],
    "where": ["{v}", "{a} is in {v}.", '{{"id": "{a}", "city": "{v}"}}', "{a}在{v}。", "City: {v}"],
    "other": ["{v}", "The {n} of {a} is {v}.", '{{"{n}": "{v}"}}', "{a}的{n}是{v}。", "{n}: {v}",
        '{{"status": "ok", "input": "{a}", "{n}": "{v}"}}', "Found it. {a} has {n} {v} (updated today)."],
}  # fmt: skip
SYSTEMS = ["", "You are a helpful assistant. Use tools when needed.", "你是一个乐于助人的助手。"]
PROMPTS = [
    "Answer the following questions as best you can. You have access to the following tools:\n\n"
    "{tools}\n\nUse the following format:\n\nQuestion: the input question you must answer\n"
    "Thought: you should always think about what to do\nAction: the action to take, should be one"
    " of [{names}]\nAction Input: the input to the action\nObservation: the result of the action\n"
    "... (this Thought/Action/Action Input/Observation can repeat N times)\nThought: I now know the"
    " final answer\nFinal Answer: the final answer to the original input question\n\nBegin!\n\n"
    "Question: {task}\nThought:",
    "You solve tasks with these tools:\n{tools}\n\nTo use one, write:\nThought: <why>\nAction: <one"
    " of {names}>\nAction Input: <its input>\nYou then get\nObservation: <result>\nWhen done, write"
    "\nFinal Answer: <answer>\n\nTask: {task}\n",
    "TOOLS:\n------\nAssistant has access to the following tools:\n\n{tools}\n\nTo use a tool, please"
    " use the following format:\n\n```\nThought: Do I need to use a tool? Yes\nAction: the action to"
    " take, should be one of [{names}]\nAction Input: the input to the action\nObservation: the result"
    " of the action\n```\n\nWhen you have a response, you MUST use the format:\n\n```\nThought: Do I"
    " need to use a tool? No\nFinal Answer: [your response here]\n```\n\nBegin!\n\nNew input: {task}\n",
    "尽你所能回答下面的问题。你可以使用以下工具：\n\n{tools}\n\n请使用以下格式：\n\nQuestion: 需要回答的问题\n"
    "Thought: 思考该做什么\nAction: 要采取的行动，必须是 [{names}] 之一\nAction Input: 行动的输入\n"
    "Observation: 行动的结果\n...（可以重复多次）\nFinal Answer: 最终答案\n\n开始！\n\nQuestion: {task}\nThought:",
    "可用工具：\n{tools}\n\n格式：\n问题：要回答的问题\n思考：你的想法\n行动：{names} 之一\n行动输入：工具的输入\n"
    "观察：工具的结果\n最终答案：给用户的回答\n\n问题：{task}\n思考：",
]
FINAL = ToolSpec(
    "final_answer",
    "Provides a final answer to the given problem.",
    {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]},
)


def invent_word(rng, language):
    if language == "zh":
        return "".join(rng.sample("岚珀翎砚榫麟蓼鲲琥棠荞篆釉鼎檀笙", 2))
    return "".join(rng.choice("bdfgklmnprtvz") + rng.choice("aeiou") for _ in range(3)) + "k"


def invent_token(rng):
    shape = rng.choice(
        ["AA-9999", "A99999", "aa_99a9", "9A9A9A", "AAA-99-A9", "999999", "a9a9a9a9"]
    )
    kinds = {"A": "BCDFGHKLMQRZ", "a": "bcdfghkmqz", "9": "123456789"}
    return "".join(rng.choice(kinds.get(mark, mark)) for mark in shape)


def invent_sum(rng):
    shape = rng.choice([
        "# + #", "#*#", "(# + #) * #", "-# + #", "#.5 * -#", "((#+#)*(#-2))/4", "#-#", "# / #", "# - (-#)",
        "（#＋#）×#", "#.25+#.5", "2^7 - #", "-(# + #) * 2", "# ÷ 4", "１２＊#", "#*(#+#)", "2**5+#",
    ])  # fmt: skip
    return re.sub("#", lambda _: str(rng.randint(3, 999)), shape)


@dataclass
class Step:
    part: str
    wanted: str
    value: str = ""


class World:
    """One case: a task, tools for it and beside it, and the calls that are still to come."""

    def __init__(self, template, seed):
        self.rng = rng = random.Random(f"{template}{seed}")
        text, calls = (half.strip() for half in template.split("=>"))
        self.language = language = "zh" if re.search("[一-鿿]", text) else "en"
        cities = [
            *CITIES[language].split("|"),
            *(invent_word(rng, language).title() for _ in "123456"),
        ]
        words = dict.fromkeys(invent_word(rng, language) for _ in range(9))
        nouns = [word for word in words if word not in cities][:4]
        self.slots = {
            **dict(zip("ABCD", rng.sample(cities, 4), strict=True)),
            **dict(zip("xyzw", nouns, strict=True)),
            **{slot: invent_sum(rng) for slot in "ST"},
            **{slot: invent_token(rng) for slot in "IJ"},
            **{slot: str(rng.randint(2, 40)) for slot in "NM"},
        }
        self.task = text.format(**self.slots)
        self.steps = [Step(*call[:-1].split("(", 1)) for call in calls.split()]
        parts = {step.part for step in self.steps} | set(rng.sample(sorted(TOOLS), 4))
        parts -= set() if self.steps else {"search"}
        renamed = rng.random() < 0.6
        self.tools = {
            part: self.make_tool(part, f"{rng.choice(['tool_', 'f', 'zq'])}{i}" if renamed else "")
            for i, part in enumerate(rng.sample(sorted(parts), len(parts)))
        }

    def make_tool(self, part, name):
        usual, kind, parameters, descriptions = TOOLS[part]
        # An invented noun has no translation, so its tool is described in the task's language.
        if "{" in descriptions[0]:
            descriptions = [d for d in descriptions if d.isascii() == (self.language == "en")]
        nouns = self.slots if self.language == "en" else {slot: slot + "v" for slot in "xyzw"}
        parameter = self.rng.choice(parameters.split()).format(**nouns)
        return ToolSpec(
            name or usual.format(**nouns),
            self.rng.choice(descriptions).format(**self.slots),
            {"type": "object", "properties": {parameter: {"type": kind}}, "required": [parameter]},
        )

    def expects(self, index, argument):
        step = self.steps[index]
        values = self.slots | {"^": self.steps[index - 1].value}
        values["^^"] = self.steps[max(0, index - 2)].value
        slots = re.findall(r"\^+|[A-Z]", step.wanted)
        if step.value or not all(values[slot] for slot in slots):
            return False
        if step.part not in ("calc", "wear"):
            return str(argument).removesuffix("市") == values[step.wanted].removesuffix("市")
        wanted = re.sub(r"\^+|[A-Z]", lambda slot: f"({values[slot[0]]})", step.wanted)
        given = f"abs({argument})" if "abs" in wanted else str(argument)
        return math.isclose(float(calculate(given)), float(calculate(wanted)))

    def match(self, name, arguments):
        """The step that a call makes. It is taken, so that no second call can be for it."""
        (argument,) = arguments.values() if isinstance(arguments, dict) else [arguments]
        for index, step in enumerate(self.steps):
            if self.tools[step.part].name == name and self.expects(index, argument):
                return step, argument
        raise AssertionError(f"unwanted call {name}({argument!r})")

    def run(self, name, arguments):
        step, argument = self.match(name, arguments)
        if step.part in ("weather", "calc", "price"):
            number = self.rng.choice([1, 1, -1]) * self.rng.randint(101, 499)
            step.value = str(self.rng.choice([number, number / 10 + 0.05]))[:6]
        else:
            step.value = self.slots["D"] if step.part == "where" else invent_token(self.rng)
        noun = self.slots.get({"first": "y", "second": "z", "third": "w"}.get(step.part), "tip")
        shape = self.rng.choice(RESULTS.get(step.part, RESULTS["other"]))
        return shape.format(a=argument, v=step.value, n=noun)

    def check(self, answer):
        missed = [step for step in self.steps if not step.value]
        assert missed or not self.steps or self.steps[-1].value in answer, f"not in {answer!r}"
        return not missed


def with_tool_calls(world):
    forced = world.rng.random() < 0.25
    tools = (*world.tools.values(), *[FINAL] * forced)
    system, messages = world.rng.choice(SYSTEMS), [Message("user", world.task)]
    for turn in range(6):
        reply = Planner()(Request(tuple(messages), tools, system, "required" if forced else "auto"))
        assert reply.calls or not forced, "no call, though one is required"
        if not reply.calls or reply.calls[0].name == FINAL.name:
            return world.check(reply.calls[0].arguments["answer"] if forced else reply.text)
        calls = [ToolCall(c.name, c.arguments, f"c{turn}{i}") for i, c in enumerate(reply.calls)]
        results = [Message("tool", world.run(c.name, c.arguments), call_id=c.id) for c in calls]
        world.rng.shuffle(results)
        messages += [Message("assistant", reply.text, tuple(calls)), *results]
    raise AssertionError("no answer")


def with_react_text(world):
    line = world.rng.choice(["{0}: {2}", "{0}({1}: {3}) - {2}", "- {0}: {2}", "{0}：{2}"])
    listing = [
        line.format(
            tool.name, name, tool.description, {"string": "str", "number": "float"}[schema["type"]]
        )
        for tool in world.tools.values()
        for name, schema in tool.parameters["properties"].items()
    ]
    names = ", ".join(tool.name for tool in world.tools.values())
    prompt = world.rng.choice(PROMPTS).format(
        tools="\n".join(listing), names=names, task=world.task
    )
    seen, think = (
        ("\n观察：", "\n思考：") if "观察：" in prompt else ("\nObservation: ", "\nThought: ")
    )
    for _ in range(6):
        text = Planner()(Request((Message("user", prompt),), stop=(seen[:-1].rstrip(":"),))).text
        text = text.split(seen.rstrip())[0]
        step = parse_react(text)
        if isinstance(step, Finish):
            return world.check(step.answer)
        prompt += text + seen + world.run(step.tool, step.input) + think
    raise AssertionError("no answer")


@pytest.mark.parametrize(("run", "seeds"), [(with_tool_calls, range(4)), (with_react_text, [4])])
def test_makes_no_wrong_call_and_does_most_tasks(run, seeds):
    done = [run(World(template, seed)) for template in TEMPLATES for seed in seeds]
    assert sum(done) >= 0.85 * len(done)

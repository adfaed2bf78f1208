import copy
import json

from course_lib.tools import ToolError, tool


def renaming(schema):
    function = copy.deepcopy(schema)
    function["parameters"] = function.pop("input_schema")
    return {"function": function, "type": "function"}


def terse_tool(readings):
    @tool(name="aqi", description="Current pollution level.")
    def look_up(place: str, scale: str = "US") -> int:
        try:
            return {name.lower(): index for name, index in readings.items()}[place.lower()]
        except KeyError:
            raise ToolError(f"{place}? I know only {', '.join(readings)}.") from None

    return look_up


def awaited_tool(readings):
    @tool
    async def air_quality(city: str) -> dict:
        """A Tool runs an `async def` too."""
        if readings.get(city) is None:
            raise ToolError(f"Nothing on {city.lower()}")
        return {"index": readings[city]}

    return air_quality


def counting_down(client, model, tools, task, max_steps):
    request = {"model": model, "tools": [each.responses() for each in tools]}
    request["input"] = items = [{"role": "user", "content": task}]
    while max_steps > 1:
        max_steps -= 1
        response = client.responses.create(**request)
        if all(item.type != "function_call" for item in response.output):
            return response.output_text
        items.extend(item.model_dump(exclude_none=True) for item in response.output)
        for call in (item for item in response.output if item.type == "function_call"):
            (chosen,) = (each for each in tools if each.name == call.name)
            try:
                output = chosen(**json.loads(call.arguments))
            except (ToolError, ValueError) as error:
                output = json.dumps({"error": str(error)})
            items.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": output}
            )
    return client.responses.create(**request, tool_choice="none").output_text


def all_at_once(chunks):
    choices = [choice for chunk in chunks for choice in chunk.choices]
    if not choices or not choices[-1].finish_reason:
        return None
    pieces = [piece for choice in choices for piece in choice.delta.tool_calls or ()]
    return [
        [
            head.id,
            head.function.name,
            json.loads(
                "".join(p.function.arguments or "" for p in pieces if p.index == head.index)
            ),
        ]
        for head in pieces
        if head.id
    ]


RIGHT = {
    "openai-schema": [renaming],
    "air-quality": [terse_tool, awaited_tool],
    "max-steps": [counting_down],
    "stream-calls": [all_at_once],
}

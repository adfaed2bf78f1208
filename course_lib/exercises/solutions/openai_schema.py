def to_openai(schema):
    function = {
        "name": schema["name"],
        "description": schema["description"],
        "parameters": schema["input_schema"],
    }
    return {"type": "function", "function": function}

forecast_schema = {
    "name": "get_forecast",
    "description": "Get the weather forecast for a city, for a number of days.",
    "input_schema": {
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
        "required": ["city", "days"],
    },
}

from course_lib.tools import ToolError, tool


def make_air_tool(readings):
    @tool
    def get_air_quality(city: str) -> str:
        """Get the air quality index in a city."""
        if city not in readings:
            raise ToolError(f"There is no reading for {city}.")
        return f"{city}: AQI {readings[city]}"

    return get_air_quality

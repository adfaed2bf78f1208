"""Tools for the course's agents, and `@tool` to make your own."""

from course_lib.tools.calculator import calculate, calculator
from course_lib.tools.errors import ToolError
from course_lib.tools.mcp import mcp_tools
from course_lib.tools.python import run_python
from course_lib.tools.search import search, search_tool
from course_lib.tools.tool import Tool, tool
from course_lib.tools.weather import clothing_tip, get_weather

__all__ = [
    "Tool",
    "ToolError",
    "calculate",
    "calculator",
    "clothing_tip",
    "get_weather",
    "mcp_tools",
    "run_python",
    "search",
    "search_tool",
    "tool",
]

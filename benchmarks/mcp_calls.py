"""A call through mcp_tools against the SDK's own client, each with a server of its own."""

import asyncio
import statistics
import sys
import time

import mcp

from benchmarks.timing import report
from course_lib.tools import Tool, mcp_tools

SERVER = """
from mcp.server import MCPServer

server = MCPServer("sums", log_level="ERROR")

@server.tool()
def add(a: int, b: int) -> int:
    return a + b

server.run()
"""


async def timed(add: Tool) -> tuple[float, float]:
    """The SDK's client is awaited on its own loop, so that it pays for no thread."""
    ours, theirs = [], []
    command = mcp.StdioServerParameters(command=sys.executable, args=["-c", SERVER])
    async with mcp.Client(command) as client:
        for n in range(500):
            start = time.perf_counter()
            add.run({"a": n, "b": 1})
            middle = time.perf_counter()
            await client.call_tool("add", {"a": n, "b": 1})
            theirs.append(time.perf_counter() - middle)
            ours.append(middle - start)
    return statistics.median(ours), statistics.median(theirs)


def main() -> int:
    with mcp_tools([sys.executable, "-c", SERVER]) as (add,):
        ours, theirs = asyncio.run(timed(add))
    return 0 if report("A call through mcp_tools", ours, "the SDK's client", theirs, 1.3) else 1


if __name__ == "__main__":
    sys.exit(main())

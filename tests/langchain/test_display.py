"""Run in a process of its own, in which the one function that would send a graph only raises."""

import subprocess
import sys

from langgraph.graph import START, MessagesState, StateGraph

from course_lib.langchain import draw

CELLS = """
import sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
import course_lib
assert "langgraph" not in sys.modules

from langchain_core.runnables.graph import Graph
from langgraph.graph import START, MessagesState, StateGraph

def would_send(*arguments, **options):
    raise RuntimeError("would send")

Graph.draw_mermaid_png = would_send
graph = StateGraph(MessagesState).add_node("a", lambda state: {}).add_edge(START, "a").compile()
shown, _ = shell.display_formatter.format(graph)
print(shown["text/plain"], shown["image/svg+xml"][:4], sep="\\n")
"""


def test_a_graph_at_the_end_of_a_cell_is_drawn_offline(guard):
    command = [sys.executable, "-c", CELLS]
    done = subprocess.run(command, env=guard.environment(), capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("START --> a\na --> END\n<svg\n", "")
    guard.check()


def test_a_router_without_a_list_of_targets_may_go_anywhere():
    builder = StateGraph(MessagesState)
    for name in "abc":
        builder.add_node(name, lambda state: {})
    builder.add_edge(START, "a").add_conditional_edges("a", lambda state: "b").add_edge("b", "c")
    assert {"a ..> b", "a ..> END", "b --> c"} <= set(draw(builder.compile()).text.splitlines())

"""To show a graph at the end of a cell, LangGraph sends it to mermaid.ink. We draw it here."""

import sys
from importlib import import_module
from typing import Any


def draw_graphs_offline() -> None:
    """Takes effect in IPython. It goes by the class's name, so that it imports nothing."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell:
        formatter = shell.display_formatter.mimebundle_formatter
        formatter.for_type_by_name("langgraph.pregel.main", "Pregel", _picture_of)


def _picture_of(graph: Any) -> dict[str, str]:
    try:
        drawing = import_module("course_lib.langchain").draw(graph)
    except ValueError as too_large:
        return {"text/plain": str(too_large)}
    return {"text/plain": drawing.text, "image/svg+xml": drawing.svg}

"""A compiled graph as an SVG picture. LangGraph's own `draw_mermaid_png` needs a web service."""

import copy
import unicodedata
from dataclasses import dataclass
from html import escape
from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.runnables.graph import Edge

from course_lib.langchain.layout import NODE_HEIGHT, Point, Route, lay_out

MAX_EDGES = 300
MAX_LABEL = 60
_ENDS = {"__start__": "START", "__end__": "END"}
_HOOKS = ("before_agent", "before_model", "after_model", "after_agent")
_INK, _LINE = "#1f2937", "#64748b"
_COLOURS = {  # fill, outline
    "end": ("#f1f5f9", "#64748b"),
    "tools": ("#dcfce7", "#15803d"),
    "middleware": ("#fef3c7", "#b45309"),
    "other": ("#dbeafe", "#1d4ed8"),
}


@dataclass(frozen=True, repr=False)
class Drawing:
    """A notebook shows `svg`, and `print` shows `text`: an edge a line."""

    svg: str
    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_svg_(self) -> str:
        return self.svg


def draw(graph: Runnable[Any, Any]) -> Drawing:
    """Draw a compiled graph, offline. Conditional edges are dashed, and middleware is amber."""
    if not isinstance(graph, Runnable):
        raise TypeError(
            "draw takes what builder.compile() or create_agent() returns, not a"
            f" {type(graph).__name__}."
        )
    shape = _with_every_target(graph).get_graph()
    if len(shape.edges) > MAX_EDGES:
        raise ValueError(
            f"This graph has {len(shape.edges)} edges, and draw takes {MAX_EDGES} at most."
            " graph.get_graph().draw_mermaid() gives it as text."
        )
    names = {key: _shown(_ENDS.get(key, node.name)) for key, node in shape.nodes.items()}
    order = {key: position for position, key in enumerate(names)}
    edges = sorted(shape.edges, key=lambda e: (order[e.source], order[e.target], _label(e)))
    text = "\n".join(
        f"{names[edge.source]} {'..>' if edge.conditional else '-->'} {names[edge.target]}"
        + (f" ({_label(edge)})" if _label(edge) else "")
        for edge in edges
    )
    return Drawing(_picture(names, edges, text), text)


def _with_every_target(graph: Any) -> Any:
    """A router that lists no targets may go anywhere. LangGraph would show it going to END."""
    branches = getattr(getattr(graph, "builder", None), "branches", {})
    if all(branch.ends for named in branches.values() for branch in named.values()):
        return graph
    builder = copy.copy(graph.builder)
    anywhere = {name: name for name in (*builder.nodes, "__end__")}
    builder.branches = {
        source: {name: each._replace(ends=each.ends or anywhere) for name, each in named.items()}
        for source, named in branches.items()
    }
    return builder.compile()


def _picture(names: dict[str, str], edges: list[Edge], description: str) -> str:
    boxes = {key: max(80, *(_width(line) + 24 for line in _lines(n))) for key, n in names.items()}
    layout = lay_out(boxes, [(e.source, e.target, _width(_label(e))) for e in edges])
    width, height = layout.size
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" role="img" font-family="system-ui, sans-serif"'
            f' font-size="13" text-anchor="middle" fill="{_INK}">',
            f"<desc>{escape(description)}</desc>",
            f'<rect width="{width}" height="{height}" rx="12" fill="#fff"/>',
            *map(_arrow, edges, layout.routes),
            *(_node(key, name, layout.centres[key], boxes[key]) for key, name in names.items()),
            "</svg>",
        ]
    )


def _shown(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return printable if len(printable) <= MAX_LABEL else printable[: MAX_LABEL - 1] + "…"


def _label(edge: Edge) -> str:
    return "" if edge.data is None else _shown(str(edge.data))


def _lines(name: str) -> list[str]:
    """LangChain names a middleware's node `Owner.hook`, which takes two lines."""
    owner, _, hook = name.rpartition(".")
    return [owner, hook] if owner and hook in _HOOKS else [name]


def _width(text: str) -> float:
    """A generous guess: the font is the reader's."""
    wide = [c in "mwMW" or unicodedata.east_asian_width(c) in "WF" for c in text]
    return sum(13 if w else 9.5 if c.isupper() else 7.5 for c, w in zip(text, wide, strict=True))


def _arrow(edge: Edge, route: Route) -> str:
    start, *rest = (f"{x},{y}" for x, y in route.curve)
    (x, y), (tip_x, tip_y) = route.curve[-1], route.tip
    across, along = (tip_y - y) / 2, (x - tip_x) / 2  # half the head's base
    head = f"M{tip_x},{tip_y} L{x + across:g},{y + along:g} {x - across:g},{y - along:g} z"
    dashes = ' stroke-dasharray="5 4"' if edge.conditional else ""
    arrow = (
        f'<path d="M{start} C{" ".join(rest)}" fill="none" stroke="{_LINE}" stroke-width="1.5"'
        f'{dashes}/><path d="{head}" fill="{_LINE}"/>'
    )
    if label := _label(edge):
        x, y = route.label
        arrow += f'<text x="{x}" y="{y + 4}" font-style="italic">{escape(label)}</text>'
    return arrow


def _node(key: str, name: str, centre: Point, box: float) -> str:
    (x, y), lines = centre, _lines(name)
    role = "end" if key in _ENDS else "middleware" if len(lines) == 2 else "other"
    fill, outline = _COLOURS["tools" if key == "tools" else role]
    top = y + 4 - 7 * (len(lines) - 1)
    return (
        f'<rect x="{x - box / 2:.0f}" y="{y - NODE_HEIGHT // 2}" width="{box:.0f}"'
        f' height="{NODE_HEIGHT}" rx="{NODE_HEIGHT // 2 if key in _ENDS else 8}" fill="{fill}"'
        f' stroke="{outline}" stroke-width="1.5"/>'
    ) + "".join(
        f'<text x="{x}" y="{top + 15 * number}">{escape(line)}</text>'
        for number, line in enumerate(lines)
    )

"""Rows of strings as plain text, and as HTML in which they stay text."""

import html
import re
from collections.abc import Iterable, Sequence


def escape(text: str) -> str:
    """Text that stays text, with its line breaks and indentation, even without a style sheet."""
    text = html.escape(text, quote=False)
    text = re.sub(r"(?m)^ +", lambda indent: "&nbsp;" * len(indent[0]), text)
    # Notebook viewers typeset whatever stands between two dollar signs in one element.
    return text.replace("$", "<span>$</span>").replace("\n", "<br>")


def as_text(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def as_html(head: Sequence[str], rows: Sequence[Sequence[str]], foot: Sequence[str] = ()) -> str:
    attributes = 'class="mathjax_ignore" style="table-layout:auto"'
    body = [_html_row("td", row) for row in rows] or [""]
    return frame(attributes, _html_row("th", head), body, _html_row("th", foot) if foot else "")


def frame(attributes: str, head: str, body: Iterable[str], foot: str) -> str:
    """A table around rows that are HTML already."""
    footer = f"<tfoot>{foot}</tfoot>" if foot else ""
    opening = f"<table {attributes}><thead>{head}</thead><tbody>"
    return "\n".join([opening, *body, f"</tbody>{footer}</table>"])


def _html_row(tag: str, cells: Sequence[str]) -> str:
    def cell(text: str) -> str:
        # Translucent, to suit any theme. GitHub drops it, and the word still says enough.
        tint = ";background:#e333" if text.startswith("MISS") else ""
        unbroken = ";white-space:nowrap" if tag == "th" and len(text) < 20 else ""
        style = f"padding:.2em .7em{tint}{unbroken}"
        return f'<{tag} style="{style}"><div align="left">{escape(text)}</div></{tag}>'

    return f"<tr>{''.join(map(cell, cells))}</tr>"

"""Rows as an HTML table and as plain text.

The notebooks' committed outputs hold this markup, so a change here means running them all again.
"""

from collections.abc import Iterable, Iterator

from course_lib.tables import escape, frame
from course_lib.trace.rows import Line, Row

# Colours are translucent or mixed with the text's own, so they suit any theme. The table must
# also read without them: GitHub drops styles and classes. The doubled class outranks JupyterLab.
STYLE = (
    "<style>"
    "table.trace.trace{border-collapse:collapse;table-layout:auto;margin:0;max-width:70em}"
    ".trace.trace tr{--c:#888;background:none!important}"
    ".trace.trace tr>*{padding:.35em .7em;line-height:1.5;vertical-align:baseline;border:0;"
    "white-space:nowrap}"
    ".trace.trace td:nth-child(3) div,.trace.trace [colspan] div{"
    "white-space:pre-wrap;overflow-wrap:anywhere}"
    ".trace.trace code{background:#8882;color:inherit;padding:0 .2em;font-size:.95em;"
    "white-space:pre-wrap;display:inline-block;baseline-source:first}"
    ".trace.trace .next{border-top:1px solid #8888}"
    ".trace.trace tbody .across{background:#8882!important}"
    ".trace.trace .user{--c:#27e}.trace.trace .model{--c:#95e}.trace.trace .tool{--c:#196}"
    ".trace.trace tr.bad{--c:#e33;background:#e332!important}.trace em,.trace strong{--c:#d60}"
    ".trace b,.trace em,.trace strong{color:color-mix(in srgb,var(--c) 75%,currentColor)}"
    ".trace i,.trace small{opacity:.7}.trace small{white-space:nowrap}"
    "</style>"
)
_HEAD = (
    '<tr><th>Request</th><th><div align="left">From</div></th>'
    '<th><div align="left">Message</div></th><th><div align="left">Ended</div></th>'
    "<th>Tokens in</th><th>out</th></tr>"
)


def as_html(rows: Iterable[Row], total: Row | None = None) -> str:
    foot = _html_row(total) if total else ""
    table = frame('class="trace mathjax_ignore"', _HEAD, map(_html_row, rows), foot)
    return f"{STYLE}\n{table}"


def _html_row(row: Row) -> str:
    message = "<br>".join(map(_html_line, row.lines))
    tokens = "".join(f'<td align="right">{tokens}</td>' for tokens in row.tokens)
    if not any(row.tokens):
        tokens = '<td colspan="2"></td>'
    if row.across:
        heading = f'<td colspan="4"><div align="left"><i>{message}</i></div></td>'
        return f'<tr class="across next">{heading}{tokens}</tr>'
    number = f'<td><div align="center">{row.number}</div></td>' if row.number else "<td></td>"
    classes = ("bad" if row.failed else row.who) + (" next" if row.number else "")
    ending = f"<strong>{escape(row.ending)}</strong>" if row.ended_badly else escape(row.ending)
    return (
        f'<tr class="{classes.strip()}">{number}<td><div align="left"><b>{_who(row)}</b></div></td>'
        f'<td><div align="left">{message}</div></td>'
        + (f'<td><div align="left">{ending}</div></td>' if ending else "<td></td>")
        + f"{tokens}</tr>"
    )


def _html_line(line: Line) -> str:
    if line.kind != "said":
        tag = "i" if line.kind == "note" else "em"
        return f"<{tag}>{escape(line.text)}</{tag}>"
    return _join(
        line.call and f"<code>{escape(line.call)}</code>",
        line.call_id and f"<small>[{escape(line.call_id)}]</small>",
        escape(line.text),
        "<br>",
    )


def as_text(rows: Iterable[Row], total: Row | None = None) -> str:
    shown = [*rows, *([total] if total else [])]
    number_width = max(len(str(row.number or "")) for row in shown)
    who_width = max(len(_who(row)) for row in shown)
    output = []
    for row in shown:
        margin = f"{row.number or '':>{number_width}}  {_who(row):<{who_width}}  "
        margin = "" if row.across else margin
        for line in "\n".join(_text_lines(row)).split("\n"):
            output.append((margin + line).rstrip())
            margin = " " * len(margin)
    return "\n".join(output)


def _text_lines(row: Row) -> Iterator[str]:
    tokens = "tokens: {} in, {} out".format(*row.tokens) if any(row.tokens) else ""
    if row.across:
        yield f"-- {row.lines[-1].text}" + (f" ({tokens})" if tokens else "")
        return
    for line in row.lines:
        said = _join(line.call, line.call_id and f"[{line.call_id}]", line.text, "\n")
        yield said if line.kind == "said" else f"({said})"
    if facts := "; ".join(filter(None, [row.ending and f"ended: {row.ending}", tokens])):
        yield f"({facts})"


def _join(call: str, call_id: str, text: str, line_break: str) -> str:
    label = f"{call} {call_id}".strip()
    if not (label and text):
        return label or text
    return f"{label} →{line_break if line_break in text else ' '}{text}"


def _who(row: Row) -> str:
    return f"{row.who} error" if row.failed else row.who

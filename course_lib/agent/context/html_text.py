"""A web page as plain text that says the same. lxml parses it, and this file lays it out."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

MAX_DEPTH = 10_000
_MAX_SPAN = 100  # columns in which a cell that spans others is followed
_MAX_INDENT = 10  # levels of lists
_DROPPED = {"script", "style", "template", "metadata", "annotation", "annotation-xml"}
_BLOCK = re.compile(
    "address|article|aside|blockquote|body|br|caption|center|d[dlt]|details|dialog|div|fieldset"
    "|fig(caption|ure)|footer|form|h[1-6r]|header|hgroup|legend|li|main|menu|nav|[ou]l|optgroup"
    "|option|p|pre|search|section|summary|title|text|desc"
)
_BOXED = re.compile("display:(?:inline-)?(?:block|flex|grid|table|list-item)")
_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)
_MATH = re.compile("m(frac|sqrt|root|su[bp]|subsup|under|over|underover|table|tr)")
# Marks that `html_to_text` resolves at its end. No text holds them: they count as white space.
_OPEN, _CLOSE = "\x1c", "\x1d"
_AROUND = {
    "sup": (f"^{_OPEN}", _CLOSE),
    "sub": (f"_{_OPEN}", _CLOSE),
    "rt": ("(", ")"),
    "q": ('"', '"'),
    **dict.fromkeys(["del", "s", "strike"], (" [deleted: ", "] ")),
    **dict.fromkeys(["button", "label", "textarea", "noscript"], (" ", " ")),
    **dict.fromkeys(["img", "input", "iframe", "svg", "canvas", "video", "object"], (" ", " ")),
}
_LOOKS = {"line-through": "del", "vertical-align:super": "sup", "vertical-align:sub": "sub"}
# Only how a result opens counts: source code or JSON that merely mentions a tag is no page.
_PAGE = re.compile(
    r"[\s\ufeff]*+(?:(?><\?xml.*?>|<!--.*?-->)\s*+)*+<(?:!doctype\s+html|html|head|body|meta|div|p"
    r"|main|article|section|header|nav|table|[ou]l|h[1-6]|script|style)[\s>]",
    re.IGNORECASE | re.DOTALL,
)


def is_html(text: str) -> bool:
    return _PAGE.match(text) is not None


def html_to_text(html: str) -> str:
    """A line for each block or table row, without tags, comments, scripts and styles."""
    from lxml import etree

    # No tag can end after the last ">", so a "<" there is text.
    markup, last, rest = html.removeprefix("\ufeff").rpartition(">")
    source = (markup + last + rest.replace("<", "&lt;")).encode("utf-8", "replace")
    layout = _Layout()
    etree.fromstring(source, etree.HTMLParser(target=layout, encoding="utf-8", huge_tree=True))
    # 10^6 needs no brackets, and 2^(n + 1) and H_(2)O do.
    text = re.sub(rf"{_OPEN}([-+−]?\w+){_CLOSE}(?![\w^]|\.\d)", r"\1", "".join(layout.pieces))
    text = re.sub(f"[_^]{_OPEN}{_CLOSE}", "", text).replace(_OPEN, "(").replace(_CLOSE, ")")
    return "\n".join(filter(None, map(str.rstrip, text.split("\n"))))


@dataclass
class _Element:
    tag: str
    closing: str = ""
    children: int = 0
    number: int = 1  # of a list's next item
    step: int = 1
    numerals: str = "1"
    # Where the numbers go in a list that counts down from its length, which is not yet known.
    unnumbered: list[int] | None = None


@dataclass
class _Table:
    is_inner: bool  # inside a cell, where it has to stay on one line
    row: int = 0
    column: int = 0
    spans: dict[int, int] = field(default_factory=dict)  # the last row of a column's tall cell


class _Layout:
    """lxml calls `start`, `data` and `end`, and closes the tags that the page leaves open."""

    def __init__(self) -> None:
        self.pieces = ["\n"]
        self._open = [_Element("")]
        self._tables = [_Table(is_inner=False)]  # the first is for rows without a table
        self._dropped = self._preformatted = self._cells = self._items = 0
        self._gap = ""  # what parts the next text from the last
        self._has_text = False  # since the line, the cell or a bracket began

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise ValueError(f"This HTML is nested more than {MAX_DEPTH:,} deep.")
        parent, element = self._open[-1], _Element(tag)
        self._open.append(element)
        self._count(tag, 1)
        if self._dropped:
            return
        if _MATH.fullmatch(parent.tag) and parent.children:
            self._mark(", ")
        parent.children += 1
        follows_its_number = parent.tag == "li" and not self._has_text
        if _BLOCK.fullmatch(tag) and not follows_its_number:
            self._break()
        element.closing = self._start_table_part(tag, attributes)
        if tag == "ol":
            element.number = _number(attributes, "start", 1)
            element.step = -1 if "reversed" in attributes else 1
            element.numerals = attributes.get("type", "1")
            element.unnumbered = [] if element.step < 0 and "start" not in attributes else None
        elif tag == "li":
            self._start_item(parent, attributes)
        elif shown := _shown_by(tag, attributes):
            self.data(f" [{shown}] ")
        before, after = _marks(tag, attributes)
        if before == " ":
            self._gap = self._gap or " "
        elif before:
            self._write(before, opens=True)
        element.closing = after + element.closing

    def end(self, tag: str) -> None:
        element = self._open.pop()
        self._count(tag, -1)
        if self._dropped:
            return
        for number, position in enumerate(reversed(element.unnumbered or []), 1):
            self.pieces[position] = f"{_numeral(number, element.numerals)}. "
        if element.closing == " ":
            self._gap = self._gap or " "
        elif element.closing:
            self._mark(element.closing.rstrip(" "))
            self._gap = " " if element.closing.endswith(" ") else ""
        if tag == "tr":
            self._skip_tall_cells(up_to=_MAX_SPAN)
        elif tag in ("thead", "tbody", "tfoot"):
            self._tables[-1].spans.clear()  # no cell reaches into the next group of rows
        elif tag == "table":
            self._tables.pop()
        if _BLOCK.fullmatch(tag) or (tag in ("table", "tr") and not self._cells):
            self._break()

    def data(self, text: str) -> None:
        if not self._dropped:
            text = re.sub(f"[{_OPEN}{_CLOSE}]" if self._preformatted else r"\s+", " ", text)
            self._write(text.replace("|", r"\|") if self._cells else text)

    def close(self) -> None:
        pass

    def _count(self, tag: str, change: int) -> None:
        self._dropped += change * (tag in _DROPPED)
        self._preformatted += change * (tag == "pre")
        self._cells += change * (tag in ("td", "th"))
        self._items += change * (tag == "li")

    def _start_item(self, parent: _Element, attributes: Mapping[str, str]) -> None:
        if not self._cells:
            self.pieces.append("  " * min(self._items - 1, _MAX_INDENT))
        if parent.tag == "ol":
            parent.number = _number(attributes, "value", parent.number)
            self._write(f"{_numeral(parent.number, parent.numerals)}. ", opens=True)
            parent.number += parent.step
            if parent.unnumbered is not None:
                parent.unnumbered.append(len(self.pieces) - 1)

    def _start_table_part(self, tag: str, attributes: Mapping[str, str]) -> str:
        """Gives what is to be written at its end."""
        table = self._tables[-1]
        if tag == "table":
            self._tables.append(_Table(is_inner=self._cells > 0))
            self._break()
            if self._cells:
                self._write("[", opens=True)
                return "] "
        elif tag == "tr":
            if not table.is_inner:
                self._break()
            elif table.row:
                self._mark("; ")
            table.row, table.column = table.row + 1, 0
        elif tag in ("td", "th"):
            self._skip_tall_cells(up_to=table.column)
            self._next_cell()
            first = table.column - 1
            table.column += min(max(_number(attributes, "colspan", 1), 1), _MAX_SPAN) - 1
            if (height := _number(attributes, "rowspan", 1) or sys.maxsize) > 1:  # 0 is all rows
                columns = range(first, min(table.column, _MAX_SPAN))
                table.spans |= dict.fromkeys(columns, table.row + height - 1)
            return " | (as left)" * (table.column - first - 1)
        return ""

    def _skip_tall_cells(self, up_to: int) -> None:
        """Fill the columns that cells of earlier rows reach into, so that nothing shifts left."""
        table = self._tables[-1]
        tall = {column for column, last_row in table.spans.items() if last_row >= table.row}
        while table.column in tall or table.column < min(up_to, max(tall, default=0)):
            self._next_cell()
            self._write("(as above)" if table.column - 1 in tall else "")

    def _next_cell(self) -> None:
        if self._tables[-1].column:
            self._mark(" | ")
        self._gap, self._has_text = self._gap.strip(" ;"), False
        self._tables[-1].column += 1

    def _break(self) -> None:
        if not self._cells:
            self.pieces.append("\n")
            self._gap, self._has_text = "", False
        elif self._has_text:
            self._gap = "; "

    def _mark(self, mark: str) -> None:
        """Write what follows the last text with no gap."""
        self.pieces.append(mark)
        self._gap, self._has_text = "", not mark.endswith(" ")

    def _write(self, text: str, *, opens: bool = False) -> None:
        words = text if self._preformatted else text.strip(" ")
        if text.startswith(" ") and not self._preformatted:
            self._gap = self._gap or " "
        if words:
            self.pieces += [self._gap * self._has_text, text.lstrip(" ") if opens else words]
            self._gap, self._has_text = " " * (not text.endswith(words)), not opens


def _marks(tag: str, attributes: Mapping[str, str]) -> tuple[str, str]:
    """What stands before and after a text that would otherwise read as a different fact."""
    style = "".join(attributes.get("style", "").lower().split())
    if "hidden" in attributes or "display:none" in style or "visibility:hidden" in style:
        return " [hidden: ", "] "
    if _MATH.fullmatch(tag):
        return f" {tag[1:]}(", ") "
    for look, usual_tag in _LOOKS.items():
        if look in style:
            return _AROUND[usual_tag]
    is_boxed = _BOXED.search(style) and not _BLOCK.fullmatch(tag)
    return _AROUND.get(tag, (" ", " ") if is_boxed else ("", ""))


def _shown_by(tag: str, attributes: Mapping[str, str]) -> str:
    """What an element without any text shows."""
    kind = attributes.get("type", "").lower()
    if tag == "input" and kind in ("checkbox", "radio"):
        return "checked" if "checked" in attributes else "not checked"
    if tag == "input" and kind not in ("hidden", "password"):
        return attributes.get("value", "").strip()
    if tag in ("progress", "meter") and "value" in attributes:
        return f"{attributes['value']} of {attributes.get('max', 1)}"
    if tag == "option" and "selected" in attributes:
        return "selected"
    return attributes.get("alt", "").strip() if tag == "img" else ""


def _numeral(number: int, kind: str) -> str:
    """The text around a list may refer to its item "b" or "IV"."""
    if kind not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number)
    letters = ""
    while number:
        if kind in "aA":
            number, last = divmod(number - 1, 26)
            letters = chr(ord("a") + last) + letters
        else:
            value, sign = next(pair for pair in _ROMAN if pair[0] <= number)
            number, letters = number - value, letters + sign
    return letters.upper() if kind.isupper() else letters


def _number(attributes: Mapping[str, str], name: str, default: int) -> int:
    digits = re.match(r"\s*(-?[0-9]{1,9})", attributes.get(name, ""))
    return int(digits[1]) if digits else default

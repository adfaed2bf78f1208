"""A live widget with its still form, and the parts that the widgets share."""

from collections.abc import Callable
from importlib.resources import files

import ipywidgets
from IPython.display import publish_display_data

from course_lib.tables import escape

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
STYLE = files(__package__).joinpath("panel.css").read_text("utf-8")

# A saved notebook holds no widget state, so on reopening it JupyterLab says "model not found".
# The still form hides that output, and a live widget hides the still form (see panel.css).
_HIDE_LOST_WIDGET = (
    "<style>.jp-OutputArea-child:has(+* .still-form):not(:has(.course-panel)){display:none}</style>"
)


class Panel:
    """JupyterLab shows `widget`. GitHub, exports and a reopened notebook show the still form."""

    widget: ipywidgets.VBox

    def still(self) -> tuple[str, str]:
        """The still form, as HTML and as text. It is the same on every run."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.still()[1]

    def _ipython_display_(self) -> None:
        html, text = self.still()
        html = f'{_HIDE_LOST_WIDGET}<div class="still-form">{html}</div>'
        view = self.widget._repr_mimebundle_()[WIDGET_VIEW]
        for output in ({WIDGET_VIEW: view}, {"text/html": html, "text/plain": text}):
            publish_display_data(output)  # type: ignore[no-untyped-call]


def with_still_form(widget: ipywidgets.Widget, purpose: str) -> Panel:
    """Your own widget. Where it cannot run, it reads "Run this cell in JupyterLab to `purpose`"."""
    if not isinstance(widget, ipywidgets.DOMWidget) or not isinstance(purpose, str):
        raise TypeError('with_still_form takes a widget and a text, such as "press the button".')
    return OwnWidget(widget, purpose)


class OwnWidget(Panel):
    def __init__(self, widget: ipywidgets.Widget, purpose: str) -> None:
        self.widget, self._purpose = frame(widget), purpose

    def still(self) -> tuple[str, str]:
        return invitation(self._purpose, "", "")


def invitation(text: str, html: str, plain: str) -> tuple[str, str]:
    """A still form under a line that says what the live one does."""
    text = f"Run this cell in JupyterLab to {text}."
    return f"<p><i>{escape(text)}</i></p>\n{html}", f"{text}\n{plain}".rstrip()


def frame(*children: ipywidgets.Widget) -> ipywidgets.VBox:
    """The outermost box of a panel. It brings the style sheet."""
    style = ipywidgets.HTML(f"<style>{STYLE}</style>", layout={"display": "none"})
    box = ipywidgets.VBox([*children, style])
    box.add_class("course-panel")
    return box


def button(label: str, action: Callable[[], None], style: str = "") -> ipywidgets.Button:
    layout = {"width": "auto", "min_width": "5.5em"}
    made = ipywidgets.Button(description=label, button_style=style, layout=layout)
    made.on_click(lambda _: action())
    return made


def row(*children: ipywidgets.Widget) -> ipywidgets.HBox:
    return ipywidgets.HBox(children, layout={"flex_flow": "row wrap", "align_items": "center"})


def status_line(html: str) -> str:
    return f'<div class="mathjax_ignore" role="status">{html}</div>'

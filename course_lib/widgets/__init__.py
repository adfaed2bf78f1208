"""Interactive views for JupyterLab. Each has a still form for readers without a kernel."""

from course_lib.widgets.be_the_model import be_the_model
from course_lib.widgets.panel import with_still_form
from course_lib.widgets.playground import playground
from course_lib.widgets.react_tester import react_tester
from course_lib.widgets.stepper import stepper

__all__ = ["be_the_model", "playground", "react_tester", "stepper", "with_still_form"]

"""A learner reuses the last version of a helper, so a name is called in one way throughout."""

import ast
from collections import defaultdict
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager

FOLDER = Path(__file__).resolve().parents[2] / "notebooks"


def required_parameters(source):
    """Of each function at the top of a cell. A later chapter may add parameters with defaults."""
    for node in ast.parse(TransformerManager().transform_cell(source)).body:
        if isinstance(node, ast.FunctionDef):
            names = [parameter.arg for parameter in node.args.args]
            yield node.name, tuple(names[: len(names) - len(node.args.defaults)])


def test_a_name_has_one_signature_in_all_chapters():
    signatures = defaultdict(set)
    for path in FOLDER.glob("[!.]*.ipynb"):
        for cell in nbformat.read(path, as_version=4).cells:
            if cell.cell_type == "code":
                for name, parameters in required_parameters(cell.source):
                    signatures[name].add(parameters)
    assert signatures["run_call"] == {("tools", "call")}
    assert {name: forms for name, forms in signatures.items() if len(forms) > 1} == {}

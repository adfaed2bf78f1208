"""A notebook as top-level statements, so that one which fails costs nothing but itself."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

# As IPython rewrites `!pip install x` and `%pip install x`.
_INSTALL = re.compile(r"get_ipython\(\)\.\w+\(.*\b(?:pip3?|conda|mamba|uv|apt|apt-get)\b.*install")

# Cell magics that only measure or capture the Python below them.
_WRAPPER = re.compile(r"\A(?:\s*%%(?:time|timeit|capture|prun)\b.*)+")


@dataclass(frozen=True)
class Statement:
    cell: int
    position: int  # in its cell
    node: ast.stmt

    @property
    def key(self) -> str:
        return f"{self.cell}.{self.position}"

    @property
    def place(self) -> str:
        return f"Cell {self.cell}, line {self.node.lineno}"


def unwrapped(source: str) -> str:
    """Under such a magic, the whole cell would be one statement. The line numbers stay."""
    return _WRAPPER.sub(lambda magics: "\n" * magics[0].count("\n"), source)


def defines(node: ast.stmt, name: str) -> bool:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name == name
        case ast.Assign(targets=[ast.Name(id=target)]) | ast.AnnAssign(target=ast.Name(id=target)):
            return target == name
    return False


def installs_packages(line: str) -> bool:
    return bool(_INSTALL.match(line.strip()[:1000]))


def needed_for(answer_names: Collection[str], statements: Sequence[Statement]) -> set[str]:
    """The keys of the statements that the answers seem to depend on, judged by names alone."""
    names, keys = {"sys", *answer_names}, set[str]()  # sys.path may lead to a module
    while fresh := [s for s in statements if s.key not in keys and _matters(s.node, names)]:
        keys.update(statement.key for statement in fresh)
        nodes = (node for statement in fresh for node in ast.walk(statement.node))
        names.update(node.id for node in nodes if isinstance(node, ast.Name))
    return keys


def _matters(node: ast.AST, names: set[str]) -> bool:
    """Whether it imports, calls `check`, or sets or changes one of `names`."""
    match node:
        case ast.Import() | ast.ImportFrom() | ast.Call(func=ast.Name(id="check")):
            return True
        case ast.Call(args=[ast.Constant(value="writefile" | "run"), *_]):  # those magics
            return True
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name in names
        case ast.Name(ctx=ast.Store()):
            return node.id in names
        case (
            ast.Attribute(value=owner, ctx=ast.Store())
            | ast.Subscript(value=owner, ctx=ast.Store())
            | ast.Expr(value=ast.Call(func=ast.Attribute(value=owner)))
        ):
            return any(isinstance(n, ast.Name) and n.id in names for n in ast.walk(owner))
    return any(_matters(child, names) for child in ast.iter_child_nodes(node))

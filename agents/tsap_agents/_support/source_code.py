"""Finding the source of running code, and reading it in a way that is the same on every version of Python."""

import __future__

import ast
import importlib.util
import linecache
import warnings
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Definition(NamedTuple):
    """A function's syntax tree, and the text of the top-level statement that it is part of."""

    node: FunctionNode
    statement: str


def read_source(file: str) -> str:
    """The present text of a file or of a notebook's cell. It is empty if there is none."""
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))


@lru_cache(maxsize=256)
def parse(text: str) -> ast.Module:
    """The syntax tree. Text that is not valid Python becomes one name, so that it still counts."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):
        return ast.Module([ast.Expr(ast.Name(text))], [])


def canonical(node: Any) -> str:
    """A syntax tree as text, without docstrings, comments and layout.

    `ast.dump` and `ast.unparse` differ between versions of Python. So this leaves out empty fields, which
    versions add, and the empty strings that some of them put into f-strings.
    """
    if isinstance(node, list):
        return " ".join(filter(None, map(canonical, node)))
    if isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        return ""
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return f"f({canonical([part for part in node.values if getattr(part, 'value', None) != ''])})"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = {name: canonical(value) for name, value in ast.iter_fields(node) if value is not None}
    return f"{type(node).__name__}({', '.join(f'{name}={text}' for name, text in fields.items() if text)})"


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """A code object, and all those that it defines."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def find_definition(code: CodeType) -> Definition | None:
    """The source of a function. None if it has none, or if its file was edited since it was imported."""
    text = read_source(code.co_filename)
    flags = code.co_flags & __future__.annotations.compiler_flag  # A notebook keeps it from an earlier cell.
    return _definition_in(text, code) if code in _compiled(text, flags) else None


@lru_cache(maxsize=256)
def _compiled(text: str, flags: int) -> set[CodeType]:
    """All the code that the text compiles to: whole, as a file is, and by statement, as a cell is."""
    tree, found = parse(text), set[CodeType]()
    for body in (tree.body, *([statement] for statement in tree.body)):
        try:
            with warnings.catch_warnings(action="ignore"):  # Python gave them when it first compiled it.
                code = compile(ast.Module(body, []), "", "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        except (SyntaxError, TypeError, ValueError):
            continue
        found.update(nested_code(code))
    return found


@lru_cache(maxsize=1024)
def _definition_in(text: str, code: CodeType) -> Definition | None:
    statements = [s for s in parse(text).body if _first_line(s) <= code.co_firstlineno <= (s.end_lineno or 0)]
    candidates = [
        (node, statement)
        for statement in statements
        for node in ast.walk(statement)
        if isinstance(node, FunctionNode)
        and (_first_line(node), getattr(node, "name", "<lambda>")) == (code.co_firstlineno, code.co_name)
    ]
    if len(candidates) > 1:  # Lambdas on one line. It is the innermost whose body holds an instruction.
        starts = {(line, column) for line, _, column, end in code.co_positions() if end}
        candidates = [(node, statement) for node, statement in candidates if starts & _starts_in(node)]
    if not candidates:
        return None
    node, statement = candidates[-1]
    return Definition(node, "\n".join(text.split("\n")[_first_line(statement) - 1 : statement.end_lineno]))


def _first_line(node: Any) -> int:
    return min(getattr(part, "lineno", 0) for part in (node, *getattr(node, "decorator_list", ())))


def _starts_in(function: FunctionNode) -> set[tuple[int, int]]:
    """Where the expressions in a function's body start."""
    nodes = (node for part in _body(function) for node in ast.walk(part))
    return {(node.lineno, node.col_offset) for node in nodes if isinstance(node, ast.expr)}


def _body(function: FunctionNode) -> list[ast.AST]:
    return list(function.body) if isinstance(function.body, list) else [function.body]


def paths_read(function: FunctionNode) -> list[tuple[Any, ...]]:
    """Each name in a function's body, with the attributes and the constant keys that follow it.

    `args.fines["call"]` gives `("args", ".fines", "call")`.
    """
    paths, waiting = [], _body(function)
    while waiting:
        node, steps = waiting.pop(), list[Any]()
        while isinstance(node, ast.Attribute | ast.Subscript):
            if isinstance(node, ast.Attribute):
                steps.insert(0, f".{node.attr}")
            elif isinstance(node.slice, ast.Constant):
                steps.insert(0, node.slice.value)
            else:
                break
            node = node.value
        if isinstance(node, ast.Name):
            paths.append((node.id, *steps))
        waiting += ast.iter_child_nodes(node)
    return list(dict.fromkeys(paths))


def imports_in(tree: ast.AST, package: str) -> Iterator[tuple[ast.stmt, str]]:
    """Each import statement, also inside functions, with the full name of each thing that it imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((node, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
            module = ".".join(filter(None, [*parents, node.module]))
            yield from ((node, f"{module}.{alias.name}") for alias in node.names)


def module_files(name: str) -> Iterator[tuple[str, str]]:
    """The name and the file of each module along a dotted name. None of them is imported."""
    top, *parts = name.split(".")
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return
    if spec and spec.origin and spec.origin.endswith(".py"):
        yield top, spec.origin
    folders = [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]
    for count, part in enumerate(parts, 1):
        files = [folder / file for folder in folders for file in (f"{part}/__init__.py", f"{part}.py")]
        if file := next(filter(Path.is_file, files), None):
            yield ".".join([top, *parts[:count]]), str(file)
        folders = [folder / part for folder in folders]


def has_main_guard(text: str) -> bool:
    """Whether a module is written to be run as a script."""
    tests = (ast.unparse(statement.test) for statement in parse(text).body if isinstance(statement, ast.If))
    return "__name__ == '__main__'" in tests

"""Write what the manual takes from the code: docs/api.md, and the table of an observation's parts."""

import dataclasses
import enum
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tsap_env._observation.layout import PARTS, observation_size

DOCS = Path(__file__).parents[1] / "docs"
MODULES = (
    "tsap_env",
    "tsap_env.bots",
    "tsap_env.envs",
    "tsap_env.openspiel",
    "tsap_agents",
    "tsap_agents.networks",
    "tsap_agents.objectives",
)
_HEAD = """# API reference

Every public name, from its docstring. `make docs` rewrites this page.
Anything else is private, and may change.
"""
_SECTION = re.compile(
    r"(?m)^(Args|Attributes|Returns|Yields|Raises|Warns|Examples?):\n((?:(?: {4}.*)?(?:\n|\Z))+)"
)


def public_names() -> Iterator[tuple[str, Any]]:
    """Each module, class and function once, under the first path that leads to it."""
    seen: list[Any] = []
    for path in MODULES:
        module = importlib.import_module(path)
        yield path, module
        for name in module.__all__:
            thing = getattr(module, name)
            if callable(thing) and thing not in seen:
                seen.append(thing)
                yield f"{path}.{name}", thing


def members(kind: type) -> dict[str, Any]:
    """The public methods and properties that we wrote, in the order of the source."""
    found: dict[str, Any] = {}
    for base in kind.__mro__:
        if base.__module__.startswith("tsap_"):
            for name, value in vars(base).items():
                value = getattr(value, "__func__", getattr(value, "func", value))
                if not name.startswith("_") and (inspect.isfunction(value) or isinstance(value, property)):
                    found.setdefault(name, value)
    return found


def _signature(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    plain = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
    text = str(inspect.Signature([one for one in plain if one.name not in ("self", "cls")]))
    return "\n".join(textwrap.wrap(name + re.sub(r" at 0x\w+", "", text), 110, subsequent_indent="    "))


def _section(found: re.Match[str]) -> str:
    title, body = found[1], textwrap.dedent(found[2]).strip("\n")
    if title.startswith("Example"):
        return f"\n```py\n{body}\n```\n\n"
    body = re.sub(r"\n +", " ", body)
    if title in ("Returns", "Yields"):
        return f"\n{title}: {body}\n\n"
    return f"\n{title}:\n\n" + re.sub(r"(?m)^([\w*.]+):", r"- `\1`:", body) + "\n\n"


def _markdown(docstring: str | None) -> str:
    return _SECTION.sub(_section, inspect.cleandoc(docstring or "") + "\n")


def _describe(path: str, thing: Any) -> Iterator[str]:
    if inspect.ismodule(thing):
        yield from (f"## {path}", _markdown(thing.__doc__))
        return
    yield f"### {path}"
    is_class = inspect.isclass(thing)
    settings = (
        [one for one in dataclasses.fields(thing) if "help" in one.metadata]
        if dataclasses.is_dataclass(thing)
        else []
    )
    if isinstance(thing, enum.EnumMeta):
        yield ", ".join(f"`{name}` = {one.value}" for name, one in thing.__members__.items())  # type: ignore[var-annotated]
    elif not is_class or ("Args:" in (thing.__doc__ or "") and not settings):
        yield f"```py\n{_signature(thing.__name__, thing.__init__ if is_class else thing)}\n```"
    yield _markdown(thing.__doc__)
    yield "\n".join(
        f"- `{one.name}={one.default!r}`: {one.metadata['help']}."
        for one in settings
        if not re.search(rf"(?m)^ +{one.name}:", thing.__doc__)
    )
    for name, member in members(thing).items() if is_class else ():
        if member.__doc__:  # Else it overrides a library's method, and means the same.
            call = name if isinstance(member, property) else re.sub(r"\n +", " ", _signature(name, member))
            yield from (f"#### `{thing.__name__}.{call}`", _markdown(member.__doc__))


def api_page() -> str:
    parts = [_HEAD, *(part for path, thing in public_names() for part in _describe(path, thing))]
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(parts)).rstrip() + "\n"


def environment_page() -> str:
    sizes = ", ".join(str(observation_size(players)) for players in range(2, 7))
    rows = [
        f"| `{name}` | {' × '.join(map(str, shape))} | {meaning} |"
        for name, (shape, meaning) in PARTS.items()
    ]
    table = [
        "| part | shape | meaning |",
        "|---|---|---|",
        *rows,
        "",
        f"For n = 2 to 6 players that makes {sizes} floats.",
        "",
    ]
    page = (DOCS / "environment.md").read_text("utf-8")
    return re.sub(r"(?s)(?<=<!-- layout -->\n).*(?=<!-- end -->)", "\n".join(table), page)


def pages() -> dict[Path, str]:
    return {DOCS / "api.md": api_page(), DOCS / "environment.md": environment_page()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, "utf-8")

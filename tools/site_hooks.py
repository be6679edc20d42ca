"""MkDocs hooks that give the site the layout of the repository, so that a relative link works in both.

The README becomes the home page, and the manual stays under docs/. A source file or a folder that a page
links to gets a page of its own.
"""

import dataclasses
import html
import importlib
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

from tsap_agents import TrainConfig

ROOT = Path(__file__).resolve().parents[1]
LINK = re.compile(r"(?<=\]\()[^():#\s]+(?=[)#])")  # The path of a relative link.
LANGUAGES = {".py": "python", ".toml": "toml"}


def is_source(path: Path) -> bool:
    return path.is_dir() or (path.suffix in LANGUAGES and path.exists())


def source_page(path: Path) -> str:
    """Return Markdown that shows a source file, or lists a folder."""
    title = f"# `{path.relative_to(ROOT).as_posix()}`\n\n"
    if path.is_file():
        return f"{title}````{LANGUAGES[path.suffix]}\n{path.read_text('utf-8')}````\n"
    names = sorted(child.name for child in path.iterdir() if child.suffix in LANGUAGES)
    return title + "".join(f"- [`{name}`]({path.name}/{name})\n" for name in names)


def links(markdown: str, folder: Path) -> list[Path]:
    return [(folder / link).resolve() for link in LINK.findall(markdown)]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Replace the files of docs/ with everything that links lead to from the README."""
    site = Files(file for file in files if file.src_dir != config.docs_dir)  # The theme's own files.
    waiting, seen = [ROOT / "README.md"], set()
    while waiting:
        path = waiting.pop()
        if path in seen or not path.exists():  # MkDocs reports a broken link itself.
            continue
        seen.add(path)
        name = path.relative_to(ROOT).as_posix()
        if is_source(path):
            text = source_page(path)
            front_matter = "---\nsearch:\n  exclude: true\n---\n"
            file = File.generated(config, f"{name}.md", content=front_matter + text)
            file.inclusion = InclusionLevel.NOT_IN_NAV
        else:
            file = File(name, str(ROOT), config.site_dir, config.use_directory_urls)
        site.append(file)
        if path.is_dir() or path.suffix == ".md":
            waiting += links(file.content_string, path.parent)
    return site


def with_public_names(directive: re.Match[str]) -> str:
    """List a module's public names for mkdocstrings, which cannot see a lazily made `__all__`."""
    module = importlib.import_module(directive[1])
    names = [name for name in module.__all__ if callable(getattr(module, name))]
    return f"{directive[0]}\n    options:\n      members: {names}"


def settings_table() -> str:
    rows = [
        f"| `{field.name}` | `{field.default!r}` | {html.escape(field.metadata['help'])} |\n"
        for field in dataclasses.fields(TrainConfig)
        if "help" in field.metadata
    ]
    return "| setting | default | meaning |\n|---|---|---|\n" + "".join(rows)


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Fill the API page, and point each link to a source file or a folder at its page."""
    if page.file.src_uri == "docs/api.md":
        markdown = re.sub(r"(?m)^::: (.*)", with_public_names, markdown)
        markdown = markdown.replace("<!-- settings -->", settings_table())
    folder = (ROOT / page.file.src_uri).parent
    return LINK.sub(lambda link: f"{link[0]}.md" if is_source(folder / link[0]) else link[0], markdown)

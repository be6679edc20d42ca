"""Results as tables in a notebook, which shows whatever an object's `_repr_html_` returns."""

import html
from collections.abc import Iterable, Sequence

from tsap_agents._support.shell import printable


def html_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """All of it stays text: a name is read neither as markup nor, between dollar signs, as mathematics."""

    def tagged(tag: str, texts: Iterable[str]) -> str:
        return "".join(f"<{tag}>{html.escape(printable(text))}</{tag}>" for text in texts)

    body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in rows)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{tagged("p", [caption])}'
        f"<table><thead><tr>{tagged('th', header)}</tr></thead><tbody>{body}</tbody></table></div>"
    )

"""Rewrite the table of the observation's parts in docs/environment.md from the layout."""

import re
from pathlib import Path

from tsap_env import Rules, layout
from tsap_env._observation.layout import PARTS

PAGE = Path(__file__).parents[1] / "docs" / "environment.md"


def table() -> str:
    sizes = [str(max(part.slice.stop for part in layout(Rules(players=n)).values())) for n in range(2, 7)]
    rows = [
        f"| `{name}` | {' × '.join(map(str, shape))} | {meaning} |"
        for name, (shape, meaning) in PARTS.items()
    ]
    total = f"For n = 2 to 6 players that makes {', '.join(sizes)} floats."
    return "\n".join(["| part | shape | meaning |", "|---|---|---|", *rows, "", total])


if __name__ == "__main__":
    text = re.sub(r"(?s)(?<=<!-- layout -->\n).*(?=<!-- end -->)", table() + "\n", PAGE.read_text("utf-8"))
    PAGE.write_text(text, "utf-8")

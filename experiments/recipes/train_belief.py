"""Fit one belief to an agent at every size of table. The shipped one was made by

python experiments/recipes/train_belief.py --out agents/tsap_agents/weights/belief.safetensors
"""

import argparse
import warnings
from pathlib import Path

import torch

from tsap_agents import Belief
from tsap_env import Rules

VARIANTS = [
    *(Rules(players=players) for players in (2, 2, 2, 2, 3, 4, 4, 5, 6)),
    Rules(open_cards=True),
    Rules(players=4, open_cards=True),
    Rules(players=3, wrong_call_penalty=10),
    Rules(earliest_call=6),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="champion-v2", help="default: %(default)s")
    parser.add_argument("--decisions", type=int, default=8_000_000, help="default: %(default)s")
    parser.add_argument("--out", type=Path, default="runs/belief.safetensors", help="default: %(default)s")
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", ".*was trained for")
    belief = Belief.fit(
        options.agent, VARIANTS[0], decisions=options.decisions, also=VARIANTS[1:], progress=True
    )
    belief.save(options.out)
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()

"""Make an agent whose weights are the average of a run's magnet and an earlier agent.

Self-play goes in circles, and each update adds noise. The magnet is a moving average of the trained weights,
so it has less of both. A share of the earlier agent keeps some of what the run has drifted away from.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save_file

import tsap_agents

PREFIX = "objective/magnet."


def average(run: Path, earlier: str, share: float, out: Path) -> None:
    """Write `out`.safetensors and `out`.json. `share` is the earlier agent's part of each weight."""
    with safe_open(run / "trainer.safetensors", "pt") as file:
        stored = file.keys()
        weights = {
            name.removeprefix(PREFIX): file.get_tensor(name) for name in stored if name.startswith(PREFIX)
        }
        steps = json.loads(file.metadata()["tsap"])["steps"]
    if not weights:
        raise SystemExit(f"{run} has no magnet: train it with --objective magnet")
    trained: Any = tsap_agents.load(run)
    partner: Any = tsap_agents.load(earlier, trained.rules)
    for name, weight in partner.network.state_dict().items():
        weights[name] = weights[name].lerp(weight, share)
    save_file(weights, f"{out}.safetensors", {"tsap": json.dumps({"steps": steps})})
    shutil.copyfile(run / "model.json", f"{out}.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run that was trained with --objective magnet")
    parser.add_argument("earlier", help="an agent with the same layers, or with some of them")
    parser.add_argument("share", type=float, help="the earlier agent's part of each weight, from 0 to 1")
    parser.add_argument("out", type=Path, help="the new agent's two files, without their suffixes")
    options = parser.parse_args()
    average(options.run, options.earlier, options.share, options.out)


if __name__ == "__main__":
    main()

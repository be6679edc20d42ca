"""Save the magnet of a run as an agent. Its weights are a moving average of the trained network's.

Self-play goes in circles, and each update adds noise. The average has less of both than the last weights.
"""

import argparse
import json
import shutil
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save_file

PREFIX = "objective/magnet."


def keep_magnet(run: Path, out: Path) -> None:
    """Write `out`.safetensors and `out`.json."""
    stored = load_file(run / "trainer.safetensors")
    weights = {name.removeprefix(PREFIX): stored[name] for name in stored if name.startswith(PREFIX)}
    if not weights:
        raise SystemExit(f"{run} has no magnet: train it with --objective magnet")
    with safe_open(run / "trainer.safetensors", "pt") as file:
        steps = json.loads(file.metadata()["tsap"])["steps"]
    save_file(weights, f"{out}.safetensors", {"tsap": json.dumps({"steps": steps})})
    shutil.copyfile(run / "model.json", f"{out}.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run that was trained with --objective magnet")
    parser.add_argument("out", type=Path, help="the agent's two files, without their suffixes")
    options = parser.parse_args()
    keep_magnet(options.run, options.out)


if __name__ == "__main__":
    main()

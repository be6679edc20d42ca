"""Does the history hold anything of use that the observation leaves out?

The built-in network gets a GRU over the seat's last events, and is measured beside the plain one at equal
steps. To show that such a run survives a crash, each is killed halfway and resumed.
"""

import argparse
import os
import signal
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import torch
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor, nn

from tsap_agents import TrainConfig, compare, load, resume, tournament, train
from tsap_agents.networks import Inputs, SlotNetwork
from tsap_env import CODES, SLOTS, Column, Event, Rules


class HistoryGRU(SlotNetwork):
    """The built-in network, whose logits and value are corrected from what a GRU has read in the history.

    At each decision the GRU reads the latest events, and carries its state to the seat's next decision. That
    covers the whole game, and costs far less than reading it from the start each time.
    """

    history_length = 8  # With two players, nearly always all that has happened since the last decision.

    def __init__(self, rules: Rules, units: int = 48) -> None:
        super().__init__(rules)
        self.any_players = False
        sizes = {Column.EVENT: len(Event), Column.CARD: CODES, Column.DISCARDED: CODES}
        sizes |= {Column.SEAT: rules.players, Column.OTHER_SEAT: rules.players}
        sizes |= {Column.SLOT: SLOTS, Column.OTHER_SLOT: SLOTS}
        # One flag for each value of each column. A card that the seat did not see is -1, and raises none.
        self.flags = nn.Buffer(torch.tensor([(at, value) for at in sizes for value in range(sizes[at])]))
        self.read = nn.Sequential(nn.Linear(self.history_length * len(self.flags), units), nn.ReLU())
        self.gru = nn.GRUCell(units, units)
        self.join = nn.Sequential(nn.Linear(units + self.trunk.out_features, 64), nn.ReLU())
        self.correction = nn.Linear(64, rules.num_actions + 1)
        nn.init.zeros_(self.correction.weight)  # It starts as the built-in network.
        nn.init.zeros_(self.correction.bias)

    def initial_state(self, rules: Rules) -> Tensor:
        return torch.zeros(self.gru.hidden_size)

    def hidden_matrices(self) -> list[nn.Parameter]:
        return [*super().hidden_matrices(), self.join.get_parameter("0.weight")]

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        logits, values = super().forward(inputs)
        columns, wanted = self.flags.T
        events = (inputs.history[..., columns] == wanted).float()  # [batch, event, flag]
        recalled = inputs.recur(self.gru, self.read(events.flatten(1)))  # [batch, units]
        corrections = self.correction(self.join(torch.cat([recalled, inputs.saved["summary"]], 1)))
        return logits + corrections[:, 1:], values + corrections[:, 0]


class Crash(BaseCallback):
    """Kills its process at a step, with no chance to save, as a power cut would."""

    def __init__(self, step: float) -> None:
        super().__init__()
        self.step = step

    def _on_step(self) -> bool:
        if self.num_timesteps >= self.step:
            os.kill(os.getpid(), signal.SIGKILL)
        return True


def train_pair(seed: int, steps: int, out: Path) -> tuple[Path, Path]:
    """A run with the GRU, and one without. What an earlier call left is finished, not begun again."""
    gru, slots = out / f"gru-{seed}", out / f"slots-{seed}"
    # A recurrent network trains on all its decisions, so the other must too.
    config = TrainConfig(steps=steps, seed=seed, sure_share=1, curve_games=max(steps // 4_000, 2))
    if not gru.exists():
        job = partial(train, replace(config, network=HistoryGRU), gru, callback=Crash(0.52 * steps))
        doomed = get_context("spawn").Process(target=job)
        doomed.start()
        doomed.join()
        print(f"The training of {gru} ended with the exit code {doomed.exitcode}. Resuming it.", flush=True)
    resume(gru, network=HistoryGRU)
    if slots.exists():
        resume(slots)
    else:
        train(config, slots)
    return gru, slots


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("steps", 1_000_000), ("seeds", 3), ("games", 40_000), ("out", Path("runs/history")):
        parser.add_argument(f"--{name}", type=type(default), default=default, help="default: %(default)s")
    options = parser.parse_args()

    pairs = [train_pair(seed, options.steps, options.out) for seed in range(options.seeds)]
    grus, slots = [load(gru, network=HistoryGRU) for gru, _ in pairs], [run for _, run in pairs]
    gap = compare(grus, slots, against="counter", games=options.games, seed=2026)
    for one in gap.a + gap.b:
        print(f"{one.agent}: {one.win_share:.2%} ({one.ci_low:.2%} to {one.ci_high:.2%}) against counter")
    print(f"With the GRU less without: {gap.difference:+.2%} ({gap.ci_low:+.2%} to {gap.ci_high:+.2%})")

    agents = {"GRU": grus[0], "slots": slots[0], "counter": "counter", "threshold": "threshold"}
    result = tournament(agents, games=options.games, seed=2026)
    result.save(options.out / "tournament")
    for row in zip(result.agents, result.rating, result.rating_low, result.rating_high, strict=True):
        print("{:<10} Elo {:+.0f} ({:+.0f} to {:+.0f})".format(*row))


if __name__ == "__main__":
    main()

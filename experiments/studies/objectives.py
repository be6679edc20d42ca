"""PPO, MMD and the magnet on a small game, by exact exploitability, and then on the standard game.

Each tries three weights of its own regularizer on one seed, and the best is trained with five other seeds.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor, nn

from study import SEED, Study, new_figure
from tsap_agents import SelfPlayPPO, TrainConfig, evaluate, exploitability, mean_interval, small_game
from tsap_agents.networks import Inputs, SlotNetwork
from tsap_env import Card, Column, Event, Rules

Row = dict[str, Any]

SHARED: Row = {
    "n_steps": 16,
    "n_epochs": 2,
    "learning_rate": 7.5e-3,
    "gae_lambda": 0.6,
    "ent_coef": 0.1,
    "final_ent_coef": 0.005,
}
GRIDS: dict[str, list[Row]] = {
    "ppo": [{"ent_coef": weight} for weight in (0.03, 0.1, 0.3)],
    "mmd": [{"clip_range": 0.1, "objective_options": {"kl_coef": weight}} for weight in (0.05, 0.5, 5)],
    "magnet": [{"objective_options": {"kl_coef": weight, "rate": 0.02}} for weight in (0.3, 1, 3)],
}
TUNING_SEED, AIM = 100, 0.004
MARKS = (0.1, 0.25, 0.5, 0.75)  # Shares of a run after which it is measured, besides its end.


class WithTurnedUp(SlotNetwork):
    """The built-in network, told which specials were turned up at the deal and put back in the deck.

    The observation leaves that out. It hardly matters among 54 cards, but among twelve it does.
    """

    history_length = 20  # A whole game of one turn each.

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self.turned_up = nn.Linear(2, self.trunk.in_features, bias=False)
        self.trunk.register_forward_pre_hook(self._tell)

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        events, cards = inputs.history[..., Column.EVENT], inputs.history[..., Column.CARD]
        specials = cards.new_tensor([Card.SWAP, Card.PEEK])
        self._flags = ((events == Event.TURN_UP)[..., None] & (cards[..., None] == specials)).any(1).float()
        return super().forward(inputs)

    def _tell(self, trunk: nn.Module, arguments: tuple[Tensor]) -> Tensor:
        return arguments[0] + 3 * self.turned_up(self._flags)


class Measure(BaseCallback):
    """Notes the exact exploitability of the sampled policy, at these steps and at the end."""

    model: SelfPlayPPO

    def __init__(self, marks: list[float]) -> None:
        super().__init__()
        self.marks = marks
        self.rows: list[Row] = []

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if self.marks and self.model.num_timesteps >= self.marks[0]:
            self.marks.pop(0)
            self._on_training_end()

    def _on_training_end(self) -> None:
        exact = exploitability(self.model.snapshot(sample=True), self.model.config.rules)
        self.rows.append({"steps": self.model.num_timesteps, "exploitability": exact})


def kept(path: Path, work: Callable[..., Any], *arguments: Any) -> Any:
    """A result that an earlier call stored is not made again."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(work(*arguments)), "utf-8")
    print(path.stem, result := json.loads(path.read_text("utf-8")), flush=True)
    return result


def small_run(game: str, objective: str, point: int, steps: int, seed: int) -> list[Row]:
    settings: Row = SHARED | GRIDS[objective][point] | {"objective": objective, "steps": steps, "seed": seed}
    measure = Measure([] if seed == TUNING_SEED else [share * steps for share in MARKS])
    SelfPlayPPO(TrainConfig(rules=small_game(game), network=WithTurnedUp, **settings)).learn(steps, measure)
    labels = {"objective": objective, "tuned": str(GRIDS[objective][point]), "run_steps": steps, "seed": seed}
    return [labels | row for row in measure.rows]


def standard_run(objective: str, steps: int, seed: int, games: int) -> Row:
    """With the default settings."""
    began = time.process_time()
    model = SelfPlayPPO(TrainConfig(objective=objective, steps=steps, seed=seed)).learn(steps)
    seconds = time.process_time() - began
    result = evaluate(model, "champion-v1", games=games, seed=SEED + seed, correct_luck=True)
    labels = {"objective": objective, "seed": seed, "steps": steps, "cpu_seconds": seconds}
    return labels | {name: getattr(result, name) for name in ("games", "win_share", "ci_low", "ci_high")}


def picture(runs: list[list[Row]]) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    for number, objective in enumerate(GRIDS):
        seeds = [run for run in runs if run[0]["objective"] == objective]
        millions = [row["steps"] / 1e6 for row in seeds[0]]
        values = np.array([[row["exploitability"] for row in run] for run in seeds])
        axes.plot(millions, values.T, color=f"C{number}", linewidth=0.6, alpha=0.5)
        axes.plot(millions, values.mean(axis=0), ".-", color=f"C{number}", linewidth=2, label=objective)
    axes.axhline(AIM, color="grey", linestyle="--")
    axes.set(xlabel="million steps", ylabel="exploitability, with a thin line for each seed", yscale="log")
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    return figure


def on_the_small_game(study: Study) -> None:
    options = study.options

    def run(*arguments: Any) -> list[Row]:
        name = "-".join(map(str, (options.game, *arguments)))
        return kept(options.runs / f"{name}.json", small_run, options.game, *arguments)

    runs, best, means = [], {}, {}
    for objective, grid in GRIDS.items():
        tried = [run(objective, point, options.steps // 2, TUNING_SEED) for point in range(len(grid))]
        best[objective] = int(np.argmin([rows[-1]["exploitability"] for rows in tried]))
        seeds = [run(objective, best[objective], options.steps, seed) for seed in range(options.seeds)]
        means[objective] = mean_interval([rows[-1]["exploitability"] for rows in seeds])
        runs += tried + seeds
    winner = min(means, key=lambda objective: means[objective][0])
    longer = run(winner, best[winner], 4 * options.steps, 0)
    study.table("objectives", [row for rows in (*runs, longer) for row in rows])
    study.picture("objectives", picture([rows for rows in runs if rows[0]["seed"] != TUNING_SEED]))
    print(means)


def on_the_standard_game(study: Study) -> None:
    """A dearer objective gets fewer steps: as many as a trial run says that it makes in PPO's CPU time."""
    options, rows = study.options, []

    def run(*arguments: Any) -> Row:
        name = "-".join(map(str, ("standard", *arguments)))
        return kept(options.runs / f"{name}.json", standard_run, *arguments)

    standard_run("ppo", 1_000, 0, 2)  # Compile.
    cost = {name: run(name, options.steps // 2, TUNING_SEED, 2)["cpu_seconds"] for name in GRIDS}
    for objective in GRIDS:
        steps = round(2 * options.steps * cost["ppo"] / cost[objective])
        rows += [run(objective, steps, seed, study.games) for seed in range(min(options.seeds, 3))]
    study.table("objectives_standard", rows)


def main() -> None:
    study = Study(__doc__, 60_000, game="specials", steps=2_500_000, seeds=5, runs=Path("runs/objectives"))
    on_the_small_game(study)
    on_the_standard_game(study)


if __name__ == "__main__":
    main()

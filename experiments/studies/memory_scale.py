"""The memory benchmark's scale: the best players that we can train on each task, by what they remember.

- The ceiling has a perfect memory. It starts from the champion.
- The floor has no memory. It is the stock `mlp` at twice its width, which does better here than the
  built-in network. It starts from nothing.
- The blind player remembers all but the cards that a Swap has moved. It starts from the ceiling of `swaps`,
  and shows what that task pays for.

Each trains against the task's opponent in three to eight stages, until one gains less than 0.2 points on
deals that are kept for this choice. The best stage is measured on fresh deals, and copied to `--players`.
Put the win shares into `SCALES` in the benchmark's protocol.py. A test checks that they agree.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from study import SEED, Study, measured
from tsap_agents import Evaluation, TrainConfig, evaluate, load
from tsap_agents.networks import Inputs, SlotNetwork
from tsap_env import SLOTS, TASKS, Task

CHOICE_SEED, LEAST_GAIN = 100, 0.002
LEAST_STAGES, MOST_STAGES = 3, 8
UNKNOWN = -1


class BlindToSwaps(SlotNetwork):
    """The built-in network, which sees each Swap happen, and then knows nothing of the two cards."""

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        knowledge = inputs.knowledge.copy()
        moved = knowledge["swapped"] != UNKNOWN
        for fact in "cards", "origin", "replaced":
            knowledge[fact][moved] = UNKNOWN
        knowledge["owner_has_seen"][moved] = False
        places = np.arange(knowledge["lay_at"][0].size).reshape(-1, SLOTS)
        lay_here_last_time = knowledge["lay_at"] == places
        knowledge["swapped"][lay_here_last_time] = UNKNOWN
        blinded = Inputs(inputs.rules, knowledge=knowledge)
        blinded.saved = inputs.saved
        return super().forward(blinded)


PLAYERS: dict[str, dict[str, Any]] = {
    "ceiling": {"memory": "perfect", "network": "feedforward"},
    "floor": {"memory": "none", "network": "mlp", "network_options": {"width": 128}, "subtract_luck": False},
    "blind": {"memory": "perfect", "network": BlindToSwaps},
}
# A beginner wins too rarely to learn from wins.
FROM_NOTHING = {
    "reward": "margin",
    "learning_rate": 0.0075,
    "muon_scale": 3.0,
    "vf_coef": 1.0,
    "num_envs": 512,
    "batch_size": 2_048,
}


def played(run: Path, task: Task, player: str, games: int, seed: int) -> Evaluation:
    agent = load(run, task.rules, network=PLAYERS[player]["network"] if player == "blind" else None)
    return evaluate(
        agent, task.opponents, task.rules, games=games, seed=seed, memory=PLAYERS[player]["memory"]
    )


def stage_config(study: Study, name: str, player: str, stage: int, init: Path | str | None) -> TrainConfig:
    """Each stage is gentler than the last."""
    task = TASKS[name]
    has_far_to_go = player == "floor" or (name, player) == ("swaps", "ceiling")
    settings = {
        "steps": study.options.steps * (2 if has_far_to_go else 1),
        "learning_rate": 4e-3 / stage,
        "ent_coef": 0.04 / stage,
        "final_ent_coef": 0.002,
        "gae_lambda": 0.9,
        "num_envs": 1_024,
        "curve_games": 200,
    }
    return TrainConfig.for_response(
        rules=task.rules,
        opponents=task.opponents,
        init=init and str(init),
        seed=stage,
        **settings | PLAYERS[player] | ({} if init else FROM_NOTHING),
    )


def trained_until_level(
    study: Study, name: str, player: str, start: Path | str | None
) -> tuple[Path, list[float]]:
    """The best stage's run, and each stage's win share."""
    runs, shares = list[Path](), list[float]()
    for stage in range(1, MOST_STAGES + 1):
        config = stage_config(study, name, player, stage, runs[-1] if runs else start)
        runs.append(study.trained(f"{name}-{player}-{stage}", config))
        shares.append(played(runs[-1], TASKS[name], player, study.games // 4, CHOICE_SEED).win_share)
        print(f"{name}, {player}, stage {stage}: {shares[-1]:.2%}", flush=True)
        if stage >= LEAST_STAGES and shares[-1] < shares[-2] + LEAST_GAIN:
            break
    return runs[shares.index(max(shares))], shares


def main() -> None:
    study = Study(
        __doc__,
        games=400_000,
        steps=4_000_000,
        tasks=",".join(TASKS),
        runs=Path("runs/scale"),
        players=Path("experiments/studies/memory_scale_players"),
    )
    study.options.players.mkdir(parents=True, exist_ok=True)
    rows = []
    for name in study.options.tasks.split(","):
        starts: dict[str, Path | str | None] = {"ceiling": "champion-v3", "floor": None}
        for player in PLAYERS if name == "swaps" else ["ceiling", "floor"]:
            best, shares = trained_until_level(study, name, player, starts[player])
            starts.setdefault("blind", best)  # The first player is the ceiling.
            result = played(best, TASKS[name], player, study.games, SEED)
            stages = " ".join(f"{share:.4f}" for share in shares)
            rows.append(measured(result, task=name, agent=player) | {"stages": stages})
            for file in best.glob("model.*"):
                shutil.copy(file, study.options.players / f"{name}-{player}{file.suffix}")
    study.table("benchmark_scale", rows)


if __name__ == "__main__":
    main()

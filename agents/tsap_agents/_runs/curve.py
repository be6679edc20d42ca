"""The learning curve: how its points are measured, and its picture."""

from collections.abc import Mapping, Sequence
from typing import Any

from tsap_agents._config.config import TrainConfig
from tsap_agents._config.settings import listed
from tsap_agents._evaluation.evaluate import evaluate
from tsap_agents._learning.trainer import Trainer
from tsap_agents._players.loading import load_opponents
from tsap_agents._players.trust import Trust
from tsap_agents._runs.run_record import CURVE_FILE, RunRecord
from tsap_agents._solving.exploitability import exploitability, prepare_exploitability
from tsap_agents._support.figures import Curve, curves_figure, save_figure
from tsap_agents._support.folders import unless_refused
from tsap_env._support.seeds import derive_seed

MILESTONES = 20  # The points of the curve after the first. Each is also a checkpoint.
MEASURES = ("win_share", "ci_low", "ci_high", "games", "call_rate")
_DEFAULT_OPPONENT = "counter"
_STEPS_PER_ROUND = 1_000
_FEWEST_GAMES, _MOST_GAMES = 20, 40_000


class CurveGames:
    """Measures the points. Nothing is learned from their games, so self-play still meets no bot."""

    def __init__(self, config: TrainConfig, default_opponent: str, trust: Trust, progress: bool) -> None:
        self._config = config
        opponents = config.curve_opponents or config.opponents or default_opponent
        sample = config.sample_opponents and not config.curve_opponents and config.opponents is not None
        self._opponents = load_opponents(
            opponents, config.rules, config.seed, config.opponent_memory, trust, sample
        )
        if config.curve_exploitability:
            prepare_exploitability(config.rules, config.memory, progress)

    def measure(self, trainer: Trainer) -> dict[str, Any]:
        """One point. All points are played on the same deals, so that luck does not hide the trend."""
        config = self._config
        result = evaluate(
            trainer.snapshot(),
            self._opponents,
            config.rules,
            games=curve_games(config),
            seed=derive_seed(config.seed, "curve"),
            memory=config.memory,
            opponent_memory=config.opponent_memory,
        )
        point = {name: getattr(result, name) for name in MEASURES}
        if config.curve_exploitability:
            agent = trainer.snapshot(sample=True)
            point["exploitability"] = exploitability(agent, config.rules, memory=config.memory)
        return point


def curve_against(settings: Mapping[str, Any]) -> str:
    names = listed(settings.get("curve_opponents") or settings.get("opponents") or _DEFAULT_OPPONENT)
    return ", ".join(dict.fromkeys(names))


def curve_games(config: TrainConfig) -> int:
    """By default in proportion to the run's length, and so to its cost."""
    if config.curve_games is not None:
        return config.curve_games
    rules = config.rules
    usual_rounds = rules.round_limit
    if rules.target_points:
        usual_rounds = min(usual_rounds, rules.target_points // 10 + 1)
    if rules.target_wins:
        usual_rounds = min(usual_rounds, 2 * rules.target_wins)
    return min(max(config.steps // (_STEPS_PER_ROUND * usual_rounds), _FEWEST_GAMES), _MOST_GAMES)


def draw_curve(record: RunRecord, metrics: Sequence[Mapping[str, Any]]) -> None:
    rows = [row for row in metrics if "win_share" in row]
    if not rows:
        return
    curve = Curve(
        f"against {record.curve_against}, where a fair share is {1 / record.config.rules.players:.1%}",
        [row["steps"] / 1e6 for row in rows],
        *([row[name] for row in rows] for name in ("win_share", "ci_low", "ci_high")),
    )
    figure = curves_figure([curve], "million steps", "win share, with its 95% interval", shares=True)
    with unless_refused("the next checkpoint draws it"):
        save_figure(figure, record.folder / CURVE_FILE)

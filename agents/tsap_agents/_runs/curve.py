"""The learning curve: against whom it is measured, on how many games, and its picture."""

from collections.abc import Mapping, Sequence
from typing import Any

from tsap_agents._config.config import TrainConfig
from tsap_agents._config.settings import listed
from tsap_agents._runs.run_record import CURVE_FILE, RunRecord
from tsap_agents._support.figures import Curve, curves_figure, save_figure
from tsap_agents._support.folders import unless_refused

MILESTONES = 20  # The points of the curve after the first. Each is also a checkpoint.
_DEFAULT_OPPONENT = "counter"
_STEPS_PER_ROUND = 1_000
_FEWEST_GAMES, _MOST_GAMES = 20, 40_000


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
        f"against {record.curve_against}, where a fair share is {1 / record.settings['players']:.1%}",
        [row["steps"] / 1e6 for row in rows],
        *([row[name] for row in rows] for name in ("win_share", "ci_low", "ci_high")),
    )
    figure = curves_figure([curve], "million steps", "win share, with its 95% interval", shares=True)
    with unless_refused("the next checkpoint draws it"):
        save_figure(figure, record.folder / CURVE_FILE)

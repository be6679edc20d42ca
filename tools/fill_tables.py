"""Rewrite the manual's tables from the CSV files in docs/data. Run it after a study.

A page marks the place of a table with `<!-- table: NAME -->` and `<!-- end -->`.
"""

import ast
import csv
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tsap_agents import mean_interval, quiz
from tsap_env import TASKS
from tsap_env._observation.layout import PARTS, observation_size

ROOT = Path(__file__).parents[1]
DATA = ROOT / "docs" / "data"
MARKED_TABLE = re.compile(r"(?s)(<!-- table: (\w+) -->\n).*?(<!-- end -->)")
INTERVAL = ("win_share", "ci_low", "ci_high")
DIFFERENCE = ("difference", "difference_low", "difference_high")

Row = dict[str, Any]
Table = Iterator[list[str]]  # The headings, then the rows.
TABLES: dict[str, Callable[[], Table]] = {}


def table(make: Callable[[], Table]) -> Callable[[], Table]:
    TABLES[make.__name__] = make
    return make


def read(name: str, **wanted: Any) -> list[Row]:
    """Return the rows of a data file that have the wanted values."""
    with (DATA / f"{name}.csv").open(encoding="utf-8") as file:
        rows = [{column: _parse(cell) for column, cell in row.items()} for row in csv.DictReader(file)]
    return [row for row in rows if all(row[column] == value for column, value in wanted.items())]


def _parse(cell: str) -> Any:
    try:
        return ast.literal_eval(cell)
    except (SyntaxError, ValueError):
        return cell


def interval(row: Row, columns: tuple[str, ...] = INTERVAL, digits: int = 2, scale: int = 100) -> str:
    """Write a value with its interval, such as "52.89 (52.64–53.13)"."""
    value, low, high = (f"{row[column] * scale:z.{digits}f}".replace("-", "−") for column in columns)
    return f"{value} ({low} to {high})" if "−" in low else f"{value} ({low}–{high})"


def code(name: str) -> str:
    return f"`{name}`"


def fair_share(row: Row) -> str:
    return f"{100 / row['players']:.3g}"


def rules_in_words(settings: Row) -> str:
    named = [
        f"a deck of {sum(value)} cards" if name == "deck" else code(f"{name}={value!r}")
        for name, value in settings.items()
        if (name, value) != ("players", 2)
    ]
    return ", ".join(named) or "standard"


@table
def observation() -> Table:
    yield ["part", "shape", "meaning"]
    for name, (shape, meaning) in PARTS.items():
        yield [code(name), " × ".join(map(str, shape)), meaning]
    sizes = ", ".join(str(observation_size(players)) for players in range(2, 7))
    yield ["all parts", "", f"{sizes} floats, for n = 2 to 6 players."]


@table
def luck_gain() -> Table:
    yield ["agent", "against", "game", "gain in games", "gain in time"]
    for row in read("luck_gain", against="counter") + read("luck_gain", agent="counter", settings={}):
        gains = [f"{row[column]:.1f}" for column in ("gain_in_games", "gain_in_time")]
        yield [code(row["agent"]), code(row["against"]), rules_in_words(row["settings"]), *gains]


@table
def luck_bias() -> Table:
    yield ["game", "games", "shipped weights", "random weights"]
    for pair in zip(read("luck_bias", weights="shipped"), read("luck_bias", weights="random"), strict=True):
        corrections = [interval(row, ("luck", "luck_low", "luck_high")) for row in pair]
        yield [rules_in_words(pair[0]["rules"]), f"{pair[0]['games']:,}", *corrections]


@table
def coverage() -> Table:
    sizes = (2, 10, 50, 300)
    yield ["interval of", *(f"{size} samples" for size in sizes)]
    for row in read("interval_coverage"):
        name = row["interval"].removesuffix(", at the worst probability")
        yield [name, *(f"{100 * row[f'size_{size}']:.1f}" for size in sizes)]


@table
def exploit_share() -> Table:
    yield ["frozen agent", "exact", "found by the response", "found by the search", "higher ÷ exact"]
    responses, searches = read("exploit_share", bound="response"), read("exploit_share", bound="search")
    for response, search in zip(responses, searches, strict=True):
        exact, found = response["exploitability"], (response["found"], search["found"])
        name = f"self-play {response['agent']}" if "PPO" in response["agent"] else code(response["agent"])
        yield [name, *(f"{share:.4f}" for share in (exact, *found)), f"{max(found) / exact:.0%}"]


def by_move_gains(row: Row, digits: int = 2) -> str:
    return interval(row, tuple(f"by_gains_{column}" for column in INTERVAL), digits)


@table
def search() -> Table:
    yield ["players", "`rollouts`", "games", "win share by move gains, %", "by the luck model, %", "cost"]
    for row in read("search", rollouts=1536) + read("search", rollouts=6144) + read("search_four"):
        counts = [f"{row[column]:,}" for column in ("players", "rollouts", "games")]
        yield [*counts, by_move_gains(row), interval(row), f"{round(row['decisions_a_move'], -2):,.0f}"]


@table
def belief() -> Table:
    yield ["players", "games", "cards that a rival has seen", "all hidden cards"]
    for players in 2, 4:
        rows = read("belief_quality", players=players)
        gains = [interval(row, ("gain", "ci_low", "ci_high"), digits=3, scale=1) for row in rows]
        yield [str(players), f"{rows[0]['games']:,}", *gains]


@table
def small_games() -> Table:
    games = read("small_games")
    yield ["", *(code(game["game"]) for game in games)]
    yield ["CPU seconds to solve", *(f"{game['cpu_seconds']:.1f}" for game in games)]
    yield ["win share of seat 0 at equilibrium", *(f"{game['value']:.3f}" for game in games)]
    for agent in "random", "hasty", "threshold", "counter", "search":
        yield [f"exploitability of {code(agent)}", *(f"{game[agent]:.4f}" for game in games)]


@table
def tasks() -> Table:
    yield ["task", "Gymnasium id", "players", "earliest call", "floor, % of wins", "ceiling, % of wins"]
    for name, task in TASKS.items():
        ends = [
            interval(read("benchmark_scale", task=name, agent=end)[0], digits=1)
            for end in ("floor", "ceiling")
        ]
        yield [code(name), code(task.id), str(task.rules.players), str(task.rules.earliest_call), *ends]


def stock_name(label: str) -> str:
    return code(label.split()[0]) + ("±" if "negative_eigenvalues" in label else "")


def plus_minus(row: Row, column: str = "score", sign: str = "") -> str:
    return f"{row[column]:{sign}z.2f} ± {row['ci_high'] - row[column]:.2f}".replace("-", "−")


def track(steps: int, tasks: list[str]) -> Table:
    """The stock networks' scores at one budget. A significant difference from `gru` is in bold."""
    yield ["network", *map(code, tasks), "mean", "minus `gru`"]
    for overall in sorted(read("benchmark_overall", steps=steps), key=lambda row: row["score"]):
        wanted = {"network": overall["network"], "steps": steps}
        scores = {row["task"]: plus_minus(row) for row in read("benchmark_scores", **wanted)}
        lead = ""
        for row in read("benchmark_differences", **wanted, task="all", rival="gru (tuned)"):
            bold = "" if row["verdict"] == "not clear" else "**"
            lead = bold + plus_minus(row, "difference", "+") + bold
        yield [stock_name(overall["network"]), *(scores[task] for task in tasks), plus_minus(overall), lead]


@table
def short_track() -> Table:
    return track(2**20, list(TASKS))


@table
def long_track() -> Table:
    return track(2**23, ["medium", "swaps"])


@table
def stock_networks() -> Table:
    yield ["network", "parameters", "CPU seconds", "tuned learning rate", "tuned λ", "reads features"]
    for row in read("benchmark_scores", task="medium", steps=2**20):
        costs = [f"{row['parameters']:,}", f"{row['cpu_seconds']:.0f}"]
        tuned = re.findall(r"=([\d.]+)", row["tuned"])
        yield [stock_name(row["network"]), *costs, *tuned, "yes" if row["reads_features"] else "no"]


@table
def strength() -> Table:
    yield ["agent", "against", "players", "games", "win share, %", "fair share, %"]
    for row in read("strength"):
        counts = [str(row["players"]), f"{row['games']:,}"]
        yield [code(row["agent"]), code(row["against"]), *counts, interval(row), fair_share(row)]


def attack_on(agent: str, players: int, way: str) -> str:
    """Write what the search takes from an agent, and in how many games."""
    (row,) = read(f"gate_{players}", agent=agent, measure="attack", way=way)
    return f"{interval(row)}, {row['deals'] * players:,} games"


@table
def panel_and_attack() -> Table:
    ways = "greedy", "sampled"
    yield ["players", "agent", *(f"{test}, {way}, %" for test in ("panel", "attack") for way in ways)]
    for players in 2, 3, 4:
        panel = {(row["agent"], row["way"]): row for row in read(f"gate_{players}", measure="panel")}
        for agent in sorted({agent for agent, _ in panel if agent.startswith("champion")}, reverse=True):
            shares = [interval(panel[agent, way]) for way in ways]
            yield [str(players), code(agent), *shares, *(attack_on(agent, players, way) for way in ways)]


@table
def other_rules() -> Table:
    yield ["game", "players", "games", "win share, %", "minus `champion-v3`"]
    for row in read("other_rules"):
        counts = [str(row["players"]), f"{row['games']:,}"]
        yield [row["game"], *counts, interval(row), interval(row, DIFFERENCE)]


@table
def default_training() -> Table:
    yield ["trainer", "steps", "CPU seconds", "win share against `champion-v1`, %"]
    for row in read("strength_by_time", games=100_000):
        yield [row["trainer"], f"{row['steps'] / 1e6:.0f} M", str(row["cpu_seconds"]), interval(row)]


@table
def objectives() -> Table:
    yield ["objective", "tuned to", "exploitability on `specials`", "against `champion-v1`, three seeds, %"]
    for name in "ppo", "mmd", "magnet":
        rows = read("objectives", objective=name, run_steps=2_500_000)
        tuned = rows[0]["tuned"].get("objective_options", rows[0]["tuned"])
        setting = next(code(f"{key}={value}") for key, value in tuned.items())
        last_by_seed = {row["seed"]: row["exploitability"] for row in rows}
        mean = dict(zip(INTERVAL, mean_interval(list(last_by_seed.values())), strict=True))
        shares = [f"{100 * row['win_share']:.2f}" for row in read("objectives_standard", objective=name)]
        yield [code(name), setting, interval(mean, digits=4, scale=1), ", ".join(shares)]


@table
def break_even() -> Table:
    yield ["reward", "players", "penalty", "first turn", "second turn"]
    for row in read("break_even"):
        limits = [f"{row[turn]:.0f}" if row[turn] else "never" for turn in ("turn_1", "turn_2")]
        yield [code(row["reward"]), str(row["players"]), str(row["penalty"]), *limits]


@table
def quiz_regrets() -> Table:
    """This table has no CSV. The quiz is fixed and quick, so the agents take it here."""
    yield ["agent", "regret, in percentage points (95% interval)"]
    agents = [(name, "perfect") for name in ("champion-v3", "counter", "threshold", "random")]
    for name, memory in [*agents, ("counter", "none")]:
        result = quiz(name, memory=memory)
        regret = dict(zip(INTERVAL, (result.regret, result.ci_low, result.ci_high), strict=True))
        yield [code(name) + (" with `--memory none`" if memory == "none" else ""), interval(regret)]


@table
def call_rule() -> Table:
    yield ["call when", "win share, %"]
    conditions = {"own sum": "your sum is at most", "own sum less the rival's": "your lead is at least"}
    for row in read("call_rule"):
        limits = ", ".join(str(abs(limit)) for limit in row["limits"])
        by_turn = " on turns 1, 2, 3 and 4 or later" if "," in limits else ""
        rule = f"{conditions[row['calls']]} {limits}{by_turn}" if limits else "the network would call"
        yield [rule, interval(row)]


@table
def bluff() -> Table:
    yield ["against", "reads kept cards", "gain from the move, percentage points"]
    reads_kept_cards = {"threshold": "no", "counter": "yes", "champion-v2": "it can"}
    for row in read("bluff"):
        gain = interval(row, ("gain", "ci_low", "ci_high"))
        yield [code(row["against"]), reads_kept_cards[row["against"]], gain]


@table
def no_memory() -> Table:
    yield ['agent under `memory="none"`', "against `threshold`, %", "against `counter`, %"]
    for agent in "recurrent", "champion-v2":
        yield [code(agent), *map(interval, read("no_memory", agent=agent))]


def markdown(name: str) -> str:
    headings, *rows = TABLES[name]()
    lines = ["| " + " | ".join(cells) + " |" for cells in (headings, *rows)]
    lines.insert(1, "|---" * len(headings) + "|")
    return "\n" + "\n".join(lines) + "\n\n"


def filled(page: str) -> str:
    """Return a page's text with each marked table made anew."""
    return MARKED_TABLE.sub(lambda found: found[1] + markdown(found[2]) + found[3], page)


if __name__ == "__main__":
    for path in ROOT.glob("docs/*.md"):
        path.write_text(filled(path.read_text("utf-8")), "utf-8")

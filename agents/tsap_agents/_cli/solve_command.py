"""`tsap solve`."""

from dataclasses import asdict
from pathlib import Path

from tsap_agents._cli.agents import conditions_in, load_agent
from tsap_agents._cli.console import print_json, print_table
from tsap_agents._cli.options import JSON_OPTION, RULE_OPTIONS, TRUST_OPTIONS, Option, Settings, only
from tsap_agents._support.folders import new_file
from tsap_agents._support.readers import real, whole
from tsap_agents._support.small_games import SMALL_GAMES
from tsap_env import Rules
from tsap_env._support.checks import unknown

OPTIONS = {
    "agents": "a small game (tiny, specials or call), then any agents whose exact exploitability you want; "
    "with no agent, the game is solved",
    "sample": "trained agents draw their actions, and do not take the likeliest",
    "memory": "what the agents' observations recall: perfect, none or forget:1 (default: each agent's own)",
    "target": Option("stop solving once the exploitability is under this (default: 0.001)", real),
    "iterations": Option("the most iterations of CFR (default: 10000)", whole),
    "out": "save the equilibrium as this new .npz file, which then names an agent",
    **JSON_OPTION,
    **TRUST_OPTIONS,
    **RULE_OPTIONS,
}


def run(settings: Settings) -> None:
    agents, rule_fields = list(settings.get("agents", ())), only(settings, *RULE_OPTIONS)
    game = SMALL_GAMES.get(agents[0].strip().lower()) if agents else None
    if game:
        del agents[0]
    elif agents and not rule_fields and not Path(agents[0]).expanduser().exists():
        raise ValueError(
            f"name the game first, or give its rules: {unknown('small game', agents[0], SMALL_GAMES)}"
        )
    if agents:
        _measure(agents, (asdict(game) if game else {}) | settings)
    else:
        _solve(Rules.resolve(game, **rule_fields), settings)


def _measure(names: list[str], settings: Settings) -> None:
    from tsap_agents._solving.exploitability import best_response_shares
    from tsap_agents._solving.responses import exploitability_of

    if unused := [*only(settings, "target", "iterations", "out")]:
        raise ValueError(f"--{unused[0]} is for solving the game: leave it out, or leave out the agents")
    rules = conditions_in(settings, names, memory="perfect").rules  # One game, but each agent's own memory.
    games = [conditions_in(settings | asdict(rules), [name]) for name in names]
    agents = [
        (load_agent(name, settings, game), game.memory) for name, game in zip(names, games, strict=True)
    ]
    shares = [best_response_shares(agent, rules, memory, progress=True) for agent, memory in agents]
    rows = [(name, exploitability_of(pair), pair) for name, pair in zip(names, shares, strict=True)]
    if settings.get("json"):
        print_json(
            [dict(zip(("agent", "exploitability", "best_responses"), row, strict=True)) for row in rows]
        )
    else:
        print_table(
            ("agent", "exploitability", "best response in seat 0", "in seat 1"),
            [(name, f"{figure:.6f}", *(f"{share:.6f}" for share in pair)) for name, figure, pair in rows],
        )


def _solve(rules: Rules, settings: Settings) -> None:
    from tsap_agents._solving.solution import checked_destination
    from tsap_agents._solving.solve import solve

    if unused := [*only(settings, "sample", "memory")]:
        raise ValueError(f"--{unused[0]} is for measuring agents: name one, or leave it out")
    out = new_file(checked_destination(settings["out"])) if "out" in settings else None
    solution = solve(rules, **only(settings, "target", "iterations"))
    try:  # A full disk must not cost the printed result, nor a closed pipe the file.
        if settings.get("json"):
            figures = {name: getattr(solution, name) for name in ("exploitability", "value", "iterations")}
            print_json({"rules": asdict(rules), **figures, "out": out and str(out)})
        else:
            print(f"Exploitability {solution.exploitability:.2g} after {solution.iterations:,} iterations.")
            print(f"Seat 0 takes {solution.value:.2%} of the wins when the equilibrium plays both seats.")
    finally:
        if out:
            solution.save(new_file(out))
    if not settings.get("json"):
        print(f"Wrote {out}" if out else "To keep the equilibrium as an agent, add --out FILE.npz")

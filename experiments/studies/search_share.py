"""How much of the exact exploitability each of `exploit`'s two bounds finds, in a small game."""

import tempfile
from pathlib import Path

from study import SEED, Study
from tsap_agents import TrainConfig, exploit, exploitability, load, small_game, train


def main() -> None:
    study = Study(__doc__, games=200_000, game="specials", steps=2_000_000)
    rules, steps, rows = small_game(study.options.game), study.options.steps, []
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "ppo")
        train(TrainConfig(rules=rules, steps=steps, seed=SEED), run, progress=False)
        for name, sample in ("sampled", True), ("likeliest", False):
            agent, response = load(run, rules, sample=sample), Path(folder, name)
            exact = exploitability(agent, rules)
            config = TrainConfig.for_response(rules=rules, steps=steps, seed=SEED)
            found = exploit(agent, config, response, games=study.games, correct_luck=True, progress=False)
            for bound, result in ("response", found), ("search", found.search):
                assert result is not None
                share, low, high = (
                    value - 0.5 for value in (result.win_share, result.ci_low, result.ci_high)
                )
                row = {"actions": name, "exploitability": exact, "bound": bound, "games": result.games}
                rows.append(
                    row | {"found": share, "found_low": low, "found_high": high, "share": share / exact}
                )
                print(rows[-1], flush=True)
    study.table("search_share", rows)


if __name__ == "__main__":
    main()

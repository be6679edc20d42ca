"""How well `review` works: planted blunders found, the champion's own moves marked, and its speed.

python experiments/studies/review_quality.py --players 2 --rounds 80 --blunders 10
"""

import argparse
import time
from collections.abc import Callable, Iterator
from itertools import count, islice

import tsap_agents
from tsap_env import NUMBERS, Action, Agent, Game, Rules, View

FIRST_SEED = 8_000_000  # The margin of a mistake was chosen on other deals.


def throws_a_zero_away(view: View, legal: list[int]) -> int | None:
    return Action.DISCARD if view.held == 0 and 9 in view.cards[view.observer] else None


def calls_on_a_high_sum(view: View, legal: list[int]) -> int | None:
    """The champion never holds a known 30, so the seat collects one: see `planted`."""
    known = sum(card for card in view.cards[view.observer] if card is not None and card < NUMBERS)
    return Action.CALL if known >= 30 and Action.CALL in legal else None


def hoards(view: View, legal: list[int]) -> int:
    """Keep every card of 7 or more, over the lowest or an unseen one."""
    own = [-1 if card is None or card >= NUMBERS else card for card in view.cards[view.observer]]
    slot = own.index(min(own))
    wishes = [Action.TAKE + slot] if view.top_discard > max(6, own[slot]) else []
    wishes += [Action.KEEP + slot] if (view.held or 0) > max(6, own[slot]) else []
    return next(one for one in (*wishes, Action.DRAW, Action.DISCARD, Action.END) if one in legal)


def planted(
    rules: Rules, blunder: Callable[[View, list[int]], int | None], champion: Agent
) -> Iterator[Game]:
    """Games among champions that stop just after seat 0 has made the blunder."""
    for seed in count(FIRST_SEED):
        game = Game(rules, seed)
        while not game.done:
            action = game.ask(champion)
            if game.player == 0:
                view, legal = game.view(0), game.legal_actions()
                if (wrong := blunder(view, legal)) is not None:
                    game.step(wrong)
                    yield game
                    break
                if blunder is calls_on_a_high_sum:
                    action = hoards(view, legal)
            game.step(action)


def share(flags: list[bool]) -> str:
    mean, low, high = tsap_agents.mean_interval(flags, 0, 1)
    return f"{sum(flags)} of {len(flags)}, {mean:.1%} ({low:.1%} to {high:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="champion", help="it plays, and is the adviser")
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=80, help="of the champion's own play")
    parser.add_argument("--blunders", type=int, default=10, help="of each kind")
    arguments = parser.parse_args()
    rules = Rules(players=arguments.players)
    champion, marked, seconds = tsap_agents.load(arguments.agent, rules), [], []
    for number in range(arguments.rounds):
        game = Game(rules, FIRST_SEED + number)
        while not game.done:
            game.step(game.ask(champion))
        started = time.process_time()
        marked += [
            grade.is_mistake
            for grade in tsap_agents.review(game, number % rules.players, adviser=arguments.agent).grades
        ]
        seconds.append(time.process_time() - started)
    print(f"the champion's moves marked: {share(marked)}")
    print(f"CPU seconds a round: {sum(seconds) / len(seconds):.1f}; the first, with set-up: {seconds[0]:.1f}")
    for blunder in throws_a_zero_away, calls_on_a_high_sum:
        last = [
            tsap_agents.review(game, 0, adviser=arguments.agent).grades[-1]
            for game in islice(planted(rules, blunder, champion), arguments.blunders)
        ]
        missed = ", ".join(f"{grade.cost:.1%}" for grade in last if not grade.is_mistake)
        print(f"{blunder.__name__} found: {share([grade.is_mistake for grade in last])}")
        print(f"  the others cost: {missed}")


if __name__ == "__main__":
    main()

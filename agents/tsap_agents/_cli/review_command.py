"""`tsap review`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tsap_agents._cli.console import print_json
from tsap_agents._cli.language import LANG_OPTION, Words, speaking
from tsap_agents._cli.options import JSON_OPTION, TRUST_OPTIONS, Option, Settings, only, required, trust_in
from tsap_agents._evaluation.review import DEALS, Review, review
from tsap_agents._players.loading import to_agent
from tsap_agents._support.readers import whole
from tsap_agents._web.records import seating_in
from tsap_env import Record, card_name, text
from tsap_env._support.files import read_text

OPTIONS = {
    "record": "a file saved by `tsap play --out`, `tsap serve` or `Record.save`",
    "seat": "whose decisions to grade; seat 0 moves first (default: the person who played, or 0)",
    "adviser": Option("the agent that plays the moves out (default: champion)"),
    "deals": Option(f"how many deals measure a move that may be a mistake (default: {DEALS})", whole),
    "seed": "the source of those deals (default: 0)",
    **LANG_OPTION,
    **JSON_OPTION,
    **TRUST_OPTIONS,
}


def _ledger(found: Review) -> dict[str, float]:
    return {name: getattr(found, name) for name in ("expected", "luck", "decisions", "result")}


def review_as_json(found: Review) -> dict[str, Any]:
    grades = [asdict(grade) for grade in found.grades]
    return {"seat": found.seat, **_ledger(found), "mistakes": len(found.mistakes), "grades": grades}


def print_review(found: Review, record: Record, words: Words) -> None:
    players = record.rules.players
    recalled = replace(record, memory=("perfect",) * players)

    def name(card: int | None) -> str:
        return "?" if card is None else card_name(card, words.language)

    print(words("review.count", count=len(found.mistakes), all=len(found.grades)))
    for grade in found.mistakes:
        view = recalled.replay(grade.position).view(found.seat)
        played, better = (
            text.move_name(move or 0, players, language=words.language)
            for move in (grade.action, grade.better)
        )
        figures = {"cost": grade.cost, "low": grade.ci_low, "high": grade.ci_high}
        when = {"round": grade.round + 1, "turn": grade.turn + 1}
        print(words("review.line", played=played, better=better, **when, **figures))
        cards = " ".join(f"[{name(card)}]" for card in view.cards[found.seat])
        drawn = "" if view.held is None else words("review.drawn", held=name(view.held))
        print(words("review.known", cards=cards, top=name(view.top_discard)) + drawn)
    print(words("review.ledger" if record.replay().done else "review.ledger.unfinished", **_ledger(found)))
    if found.mistakes:
        print(words("review.units"))


@speaking
def run(settings: Settings, words: Words) -> None:
    record = Record.load(path := required(settings, "record", "tsap review game.json --seat 0"))
    if (seat := settings.get("seat")) is None:
        seat = seating_in(read_text(Path(path), "record"), record.rules.players).you or 0
    adviser, seed = settings.get("adviser", "champion"), settings.get("seed", 0)
    agent = to_agent(adviser, record.rules, seed, "perfect", trust=trust_in(settings))
    found = review(record, seat, adviser=agent, seed=seed, **only(settings, "deals"))
    if settings.get("json"):
        print_json(review_as_json(found))
    else:
        print(words("review.title", seat=found.seat))
        print_review(found, record, words)

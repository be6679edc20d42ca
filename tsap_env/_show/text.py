"""The table as plain text."""

from tsap_env._rules import SLOTS
from tsap_env._show.scene import Scene


def draw_text(scene: Scene) -> str:
    view, words = scene.view, scene.words

    def face(card: int | None) -> str:
        return "?" if card is None else words.card(card)

    width = max(3, *(len(face(card)) for hand in view.cards for card in hand))
    piles = [f"{words('deck')}: {view.deck_size}", f"{words('discards')}: [{face(view.top_discard)}]"]
    if view.phase == "holding":
        piles.append(f"{words('held')}: [{face(view.held)}]")
    if view.extra_moves:
        piles.append(words("extra", count=view.extra_moves))
    lines = [scene.title, f"{words('slots'):<9}" + " ".join(f" {slot:^{width}} " for slot in range(SLOTS))]
    for seat, hand in enumerate(view.cards):
        cards = " ".join(f"[{face(card):^{width}}]" for card in hand)
        lines.append(f"{words.seat(seat):<9}{cards}  {scene.score(seat)}  {', '.join(scene.status(seat))}")
    return "\n".join(line.rstrip() for line in [*lines, "   ".join(piles)])

"""The table as plain text."""

from tsap_env._rules import SLOTS
from tsap_env._show.scene import Scene


def draw_text(scene: Scene) -> str:
    view, words, face = scene.view, scene.words, scene.words.card
    indent = max(9, *(len(words.label(seat)) + 1 for seat in range(len(view.cards))))
    width = max(3, *(len(face(card)) for hand in view.cards for card in hand))
    piles = [f"{words('deck')}: {view.deck_size}", f"{words('discards')}: [{face(view.top_discard)}]"]
    if view.phase == "holding":
        piles.append(f"{words('held')}: [{face(view.held)}]")
    if view.extra_moves:
        piles.append(words("extra", count=view.extra_moves))
    slots = " ".join(f" {words.slot(slot):^{width}} " for slot in range(SLOTS))
    lines = [scene.title, f"{words('slots'):<{indent}}{slots}"]
    for seat, hand in enumerate(view.cards):
        cards = " ".join(f"[{face(card):^{width}}]" for card in hand)
        lines.append(
            f"{words.label(seat):<{indent}}{cards}  {scene.score(seat)}  {', '.join(scene.status(seat))}"
        )
    return "\n".join(line.rstrip() for line in [*lines, "   ".join(piles)])

"""What a review finds."""

from dataclasses import dataclass

from tsap_agents._support.notebooks import html_table
from tsap_env import Rules, decode_action


@dataclass(frozen=True)
class Grade:
    """One decision, graded."""

    position: int
    round: int
    turn: int
    action: int
    better: int | None
    cost: float
    ci_low: float
    ci_high: float
    is_mistake: bool


@dataclass(frozen=True)
class Review:
    """One seat's decisions in a game, graded by `review`. Figures are win shares.

    `expected + luck + decisions` is `result`.

    Attributes:
        rules: those of the game.
        seat: whose decisions these are.
        grades: one for each decision that had a choice, in order. A grade has:
            `position`, the number of actions before it, as `record.replay` takes it; `round` and `turn`,
            from 0; the `action` played; the `better` action, or None if none was found; the `cost` of not
            playing that, with its 95% interval from `ci_low` to `ci_high`; and `is_mistake`.
        expected: the seat's chance before the deal, among equal players.
        result: its win share; in an unfinished game, its chance where the record ends.
    """

    rules: Rules
    seat: int
    grades: tuple[Grade, ...]
    expected: float
    result: float

    @property
    def mistakes(self) -> tuple[Grade, ...]:
        """The clear mistakes: grades whose whole interval lies above a margin, which is at most 4%."""
        return tuple(grade for grade in self.grades if grade.is_mistake)

    @property
    def decisions(self) -> float:
        """What the seat's choices did to its chance: minus the costs whose intervals lie above 0."""
        return 0.0 - sum(grade.cost for grade in self.grades if grade.ci_low > 0)

    @property
    def luck(self) -> float:
        """The rest of the result: the cards, and the others' errors."""
        return self.result - self.expected - self.decisions

    def __str__(self) -> str:
        lines = [
            f"seat {self.seat}: expected {self.expected:.1%}, luck {self.luck:+.1%}, "
            f"decisions {self.decisions:+.1%}, result {self.result:.1%}",
            f"clear mistakes: {len(self.mistakes)} of {len(self.grades)} decisions",
        ]
        for grade in self.mistakes:
            lines.append(
                f"  position {grade.position}: {_spell(grade.action)} cost {grade.cost:.1%} "
                f"({grade.ci_low:.1%} to {grade.ci_high:.1%}); better: {_spell(grade.better or 0)}"
            )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        header = "position", "round", "turn", "played", "better", "cost", "95% interval", "clear mistake"
        rows = [
            [
                *map(str, (one.position, one.round, one.turn)),
                _spell(one.action),
                "" if one.better is None else _spell(one.better),
                f"{one.cost:.1%}",
                f"{one.ci_low:.1%} to {one.ci_high:.1%}",
                "yes" if one.is_mistake else "",
            ]
            for one in self.grades
        ]
        return html_table(str(self).partition("\n")[0], header, rows)


def _spell(action: int) -> str:
    return " ".join(str(part) for part in decode_action(action) if part is not None)

"""The features once more, in torch and by name, for traces, exports and gradients to follow.

It is many times slower than the kernel in `_features.py`, so play and training do not use it.
"""

import functools

import torch
from torch import Tensor

from tsap_agents.networks._features import (
    BASIC_SIZES,
    FULL_SIZES,
    MEAN_NUMBER,
    SEAT_NAMES,
    SLOT_NAMES,
    TABLE_NAMES,
    Features,
    Match,
)
from tsap_env import CODES, NUMBERS, SLOTS, Card, Origin, Phase, Rules, Swapped, layout

# What the observation divides these by.
_UNITS = {"unaccounted": 8, "turn": 16, "extra_moves": 2, "penalty": 100}

Named = dict[str, Tensor]


def _count(size: int, like: Tensor) -> Tensor:
    return torch.arange(size, dtype=like.dtype, device=like.device)


def _centred(points: Tensor) -> Tensor:
    return (points - MEAN_NUMBER) / 3


def _is_number(one_hot: Tensor) -> Tensor:
    return one_hot[..., :NUMBERS].sum(-1)


def _face(one_hot: Tensor) -> Tensor:
    return (one_hot[..., :NUMBERS] * _centred(_count(NUMBERS, one_hot))).sum(-1)


def _squashed(number: Tensor) -> Tensor:
    return 2 * number / (1 + number.abs())


def _table(parts: Named, players: int, match: Match) -> Named:
    """Each is [batch]."""
    counts, held, top = parts["unaccounted"], parts["held"], parts["top_discard"]
    numbers, unseen, values = _is_number(counts), counts.sum(-1), _count(NUMBERS, counts)
    mean = torch.where(
        numbers > 0, (counts[:, :NUMBERS] * values).sum(-1) / numbers.clamp(min=1), MEAN_NUMBER
    )
    squares = (counts[:, :NUMBERS] * (values - mean[:, None]) ** 2).sum(-1)
    turn, penalty, one = parts["turn"][:, 0], parts["penalty"][:, 0], torch.ones_like(mean)
    later_rounds = (match.round_limit * (1 - parts["match_progress"][:, 0]) - 1).clamp(min=0)
    shares = CODES * counts / unseen.clamp(min=1)[:, None] - unseen.clamp(max=1)[:, None]
    copied = "extra_moves", "round_progress", "deck_size", "match_progress", "open_cards"
    return {
        **{f"unaccounted_{card}": shares[:, card] for card in range(CODES)},
        **{name: parts[name][:, 0] for name in copied},
        "holds_number": _is_number(held),
        "held": _face(held),
        "holds_swap": held[:, int(Card.SWAP)],
        "holds_peek": held[:, int(Card.PEEK)],
        "can_take": _is_number(top),
        "top_discard": _face(top),
        "turn_starts": parts["phase"][:, int(Phase.START)],
        "pause": parts["phase"][:, int(Phase.PAUSE)],
        "age": 2 * turn / (turn + 3),
        "called": parts["caller"].sum(-1),
        "mean_unaccounted": mean - MEAN_NUMBER,
        "crowd": one * (1 - 1 / (players - 1)),
        "players": one * (players - 2) / 4,
        "root_penalty": 0.3 * penalty.detach().sqrt(),  # The root has no slope at 0.
        "spread": (squares / numbers.clamp(min=1) - 8) / 4,
        "specials": 6 * (unseen - numbers) / unseen.clamp(min=1) - 2,
        "first_turn": 1 - turn.clamp(max=1),
        "last_turn": parts["caller"][:, 1] * parts["phase"].sum(-1),
        "points_count": one * match.points_count,
        "wins_count": one * float(match.target_wins > 0),
        "more_rounds": later_rounds / (later_rounds + 2),
        "penalty": match.points_count * _squashed(penalty / 10),
    }


def _slots(parts: Named, table: Named) -> Named:
    """Each spreads to [batch, seat, slot]."""
    cards, replaced, counts = parts["cards"], parts["replaced"], parts["unaccounted"][:, None, None, :NUMBERS]
    of_all = {name: values[:, None, None] for name, values in table.items()}
    worth = _face(cards) + (1 - _is_number(cards)) * of_all["mean_unaccounted"] / 3
    savings = (3 * worth[..., None] + MEAN_NUMBER - _count(NUMBERS, cards)).clamp(min=0)
    # Term by term: onnxruntime's own sum can round two equal slots differently, which breaks their tie.
    saved = functools.reduce(torch.add, (counts * savings).unbind(-1))
    holding = parts["phase"][:, int(Phase.HOLDING), None]
    offer = (holding * parts["held"] + (1 - holding) * parts["top_discard"])[:, None, None]
    return {
        **{origin.name.lower(): parts["origin"][..., int(origin)] for origin in Origin},
        "known": cards.sum(-1),
        "worth": worth,
        "special": cards[..., NUMBERS:].sum(-1),
        "owner_has_seen": parts["owner_has_seen"],
        "replaced": _face(replaced),
        "replaced_special": replaced[..., NUMBERS:].sum(-1),
        "swap_gave_it": parts["swapped"][..., int(Swapped.GIVEN)],
        "swap_took_it": parts["swapped"][..., int(Swapped.TAKEN)],
        "own": 1 - _count(cards.shape[1], cards).clamp(max=1)[:, None],
        "owner_threw": _face(parts["thrown"])[..., None],
        "owner_has_thrown": parts["thrown"].sum(-1, keepdim=True),
        "owner_called": parts["caller"][..., None],
        "age": of_all["age"],
        "gain_from_offer": worth * _is_number(offer) - _face(offer),
        "gain_from_draw": saved / (2 * counts.sum(-1).clamp(min=1)),
        "worst_in_hand": (worth > worth.amax(-1, keepdim=True) - 1e-5).to(worth.dtype),
        "face_up": of_all["open_cards"] * (_count(SLOTS, cards) % (SLOTS - 1) == 0).to(worth.dtype),
    }


def _seats(parts: Named, slots: Named, players: int, match: Match) -> Named:
    """Each spreads to [batch, seat]."""
    total, caller, to_target = slots["worth"].sum(-1), parts["caller"], parts["to_target"]
    over_own, wins = total - total[:, :1], parts["wins"]
    behind = match.points_count * (
        (parts["totals"] - parts["totals"][:, :1]) * match.points_unit + 3 * over_own
    )
    to_points, to_wins = float(match.target_points > 0), float(match.target_wins > 0)
    to_go = to_target * match.target_points
    return {
        "sum": total / 2,
        "sum_over_own": over_own / 2,
        "worst": slots["worth"].amax(-1),
        "best": slots["worth"].amin(-1),
        "unknown": (1 - slots["known"]).sum(-1) / 2 - 1,
        "caller": caller,
        "has_last_turn": caller.sum(-1, keepdim=True) - caller.cumsum(-1),
        "first_player": parts["first_player"],
        "place": _count(players, total) / (players - 1),
        "thrown": _face(parts["thrown"]),
        "has_thrown": parts["thrown"].sum(-1),
        "passed": _face(parts["passed"]),
        "has_passed": parts["passed"].sum(-1),
        "total": 2 * parts["totals"],
        "wins": 2 * wins,
        "to_target": to_target,
        "gain_from_draw": slots["gain_from_draw"].amax(-1),
        "blind": (1 - slots["owner_has_seen"]).sum(-1) / 2 - 1,
        "behind": _squashed(behind / 6),
        "far_behind": _squashed(behind / 30),
        "near_target": to_points * 32 / (16 + to_go),
        "over_target": to_points * (1 + _squashed((3 * total + SLOTS * MEAN_NUMBER - to_go) / 4) / 2),
        "win_lead": to_wins * _squashed((wins - wins[:, :1]) * match.wins_unit / 2),
        "near_win": to_wins / (to_target * match.target_wins).clamp(min=1),
    }


def _sources(parts: Named, players: int) -> Tensor:
    from_seat, from_slot, is_new = parts["from_seat"], parts["from_slot"], parts["is_new"]
    seats, slots = _count(players, is_new), _count(SLOTS, is_new)
    there = (from_slot * slots).sum(-1) * players + (from_seat * seats).sum(-1)
    here = (1 - from_slot.sum(-1)) * (slots * players + seats[:, None])
    return ((there + here) * (1 - is_new) - is_new).round().long()


def traced_features_of(observations: Tensor, rules: Rules, full: bool) -> Features:
    """`observations` is [batch, floats]."""
    players, match = rules.players, Match.of(rules)
    parts = {
        name: observations[:, part.slice].reshape(-1, *part.shape) * _UNITS.get(name, 1)
        for name, part in layout(rules).items()
    }
    table = _table(parts, players, match)
    slots = _slots(parts, table)
    seats = _seats(parts, slots, players, match)
    slot_inputs, seat_inputs, table_inputs = FULL_SIZES if full else BASIC_SIZES

    def stacked(named: Named, names: tuple[str, ...]) -> Tensor:
        return torch.stack([named[name].expand_as(named[names[0]]) for name in names], -1)

    return Features(
        stacked(slots, SLOT_NAMES[:slot_inputs]).permute(2, 1, 0, 3),
        stacked(seats, SEAT_NAMES[:seat_inputs]).permute(1, 0, 2),
        stacked(table, TABLE_NAMES[:table_inputs]),
        _sources(parts, players).permute(2, 1, 0)[..., None],
    )

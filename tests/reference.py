"""The rules again, plain and slow, sharing no code with the engine. Here knowledge sits on card objects."""

from dataclasses import dataclass, field

from helpers import CALL, DEFAULT_DECK, DISCARD, DRAW, END, KEEP, LOOK, PEEK, SWAP, TAKE, TAKE_TWO

WORD = 2**64
GOLDEN = 0x9E3779B97F4A7C15


def mix(bits):
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % WORD
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % WORD
    return bits ^ bits >> 31


class Shuffler:
    def __init__(self, seed, round_index, purpose):
        self.state = mix((mix((seed + GOLDEN) % WORD) + 16 * round_index + purpose) % WORD)

    def deck(self, codes):
        """The codes, given bottom first, shuffled into a deck with its top first."""
        for last in range(1, len(codes)):
            self.state = (self.state + GOLDEN) % WORD
            other = (mix(self.state) >> 16) * (last + 1) >> 48
            codes[last], codes[other] = codes[other], codes[last]
        return [Card(code) for code in reversed(codes)]


@dataclass(eq=False)
class Card:
    code: int
    seen_by: set = field(default_factory=set)
    fresh_for: set = field(default_factory=set)  # Those who have seen it since their last decision.
    origin: str = "dealt"
    replaced: int | None = None
    swapped: str | None = None

    def show(self, seats):
        self.seen_by |= set(seats)
        self.fresh_for |= set(seats)


class Reference:
    def __init__(self, rules, seed):
        self.rules, self.seed, self.n = rules, seed, rules.players
        self.seats = range(self.n)
        self.totals, self.wins, self.margins = [0] * self.n, [0] * self.n, [0.0] * self.n
        self.round, self.round_scores, self.win_shares, self.reshuffles = 0, None, None, 0
        self.set_up()

    def set_up(self):
        counts = self.rules.deck or DEFAULT_DECK
        self.deck = Shuffler(self.seed, self.round, 0).deck(
            [code for code in range(13) for _ in range(counts[code])]
        )
        self.reshuffler = Shuffler(self.seed, self.round, 1)
        self.player = self.round % self.n
        self.order = [(self.player + offset) % self.n for offset in self.seats]
        self.hands = [None] * self.n
        for seat in self.order:
            self.hands[seat] = [self.deck.pop(0) for _ in range(4)]
            for slot in 0, 3:
                self.hands[seat][slot].show(self.seats if self.rules.open_cards else [seat])
        specials = []
        while self.deck[0].code > 9:
            specials.append(self.deck.pop(0))
        self.discards = [self.deck.pop(0)]
        middle = len(self.deck) // 2
        self.deck[middle:middle] = specials
        self.held, self.caller, self.extra, self.paused = None, None, 0, False
        self.turns, self.last_turns = [0] * self.n, 0
        self.thrown, self.passed = [None] * self.n, [None] * self.n
        self.last_places = [{} for _ in self.seats]

    def legal_actions(self):
        if self.win_shares:
            return []
        closed = [1, 2] if self.rules.open_cards else [0, 1, 2, 3]
        if self.held:
            swaps = [16 * k + 4 * s + t for k in range(1, self.n) for s in closed for t in closed]
            uses = {SWAP: swaps, PEEK: [LOOK + slot for slot in closed]}
            return sorted([DISCARD, *uses.get(self.held.code, range(KEEP, KEEP + 4))])
        moves = [DRAW, *(range(TAKE, TAKE + 4) if self.discards[-1].code <= 9 else [])]
        if not self.paused:
            return moves
        may_call = self.caller is None and self.turns[self.player] + 1 >= self.rules.earliest_call
        return (moves if self.extra else []) + [END] + ([CALL] if may_call else [])

    def draw(self):
        if not self.deck:
            self.deck = self.reshuffler.deck([card.code for card in self.discards[:-1]])
            self.discards = self.discards[-1:]
            self.reshuffles += 1
        return self.deck.pop(0)

    def put(self, card, slot, origin, seen_by):
        old, self.hands[self.player][slot] = self.hands[self.player][slot], Card(card.code, origin=origin)
        self.hands[self.player][slot].replaced = old.code
        self.hands[self.player][slot].show(
            self.seats if self.rules.open_cards and slot in (0, 3) else seen_by
        )
        self.discards.append(old)

    def step(self, action):
        me, hand = self.player, self.hands[self.player]
        self.last_places[me] = {
            card: (seat, slot) for seat in self.seats for slot, card in enumerate(self.hands[seat])
        }
        for card in self.last_places[me]:
            card.fresh_for.discard(me)
        if action in (END, CALL):
            return self.end_turn(action == CALL)
        if action < KEEP and self.paused:
            self.extra -= 1
        card, self.held = self.held, None
        if action == DRAW:
            if self.discards[-1].code <= 9:
                self.passed[me] = self.discards[-1].code
            card = self.draw()
            if card.code != TAKE_TWO:
                self.held = card
                return None
            self.discards.append(card)
            self.extra = 2
        elif action < KEEP:
            self.put(self.discards.pop(), action - TAKE, "taken", self.seats)
        elif action < DISCARD:
            self.put(card, action - KEEP, "drawn", [me])
        else:
            self.discards.append(card)
            if action == DISCARD and card.code <= 9:
                self.thrown[me] = card.code
            elif LOOK <= action < END:
                hand[action - LOOK].show([me])
            elif action >= 16:
                theirs, s, t = self.hands[(me + action // 16) % self.n], action // 4 % 4, action % 4
                hand[s], theirs[t] = theirs[t], hand[s]
                hand[s].swapped, theirs[t].swapped, self.extra = "taken", "given", 0
        self.paused = True
        return self.end_turn(False) if self.legal_actions() == [END] else None

    def end_turn(self, calling):
        self.turns[self.player] += 1
        self.last_turns += self.caller is not None
        if calling:
            self.caller = self.player
        self.player, self.extra, self.paused = (self.player + 1) % self.n, 0, False
        if self.last_turns == self.n - 1 or (self.caller is None and min(self.turns) == self.rules.max_turns):
            self.end_round()

    def end_round(self):
        rules = self.rules
        for seat in self.order:
            for slot in range(4):
                while self.hands[seat][slot].code > 9:
                    self.discards.append(self.hands[seat][slot])
                    self.hands[seat][slot] = self.draw()
        scores = [sum(card.code for card in hand) for hand in self.hands]
        if self.caller is not None and scores[self.caller] > min(scores):
            scores[self.caller] += rules.wrong_call_penalty
        self.round_scores = tuple(scores)
        for seat in self.seats:
            self.totals[seat] += scores[seat]
            self.wins[seat] += scores[seat] == min(scores)
            self.margins[seat] += (sum(scores) - scores[seat]) / (self.n - 1) - scores[seat]
        limit = rules.rounds or (1000 if rules.target_points or rules.target_wins else 1)
        on_points = rules.target_points and max(self.totals) >= rules.target_points
        on_wins = rules.target_wins and max(self.wins) >= rules.target_wins
        if self.round + 1 < limit and not on_points and not on_wins:
            self.round += 1
            return self.set_up()
        standing = self.wins if rules.target_wins else [-total for total in self.totals]
        self.win_shares = tuple((one == max(standing)) / standing.count(max(standing)) for one in standing)
        self.player = None
        return None

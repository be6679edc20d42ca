// The card table: it draws a board from the server. Places are named "deck", "discards", "held" and "seat:slot".

import { cardArt, paw, portrait } from "./art.js";
import { clockText } from "./clock.js";
import { el, fill } from "./dom.js";
import { roundScore } from "./narrate.js";
import { agentName, capital, cardName, seatName, t } from "./words.js";

// Where the other seats sit, clockwise from the one at the bottom.
const CHAIRS = {
  2: ["n"],
  3: ["nw", "ne"],
  4: ["w", "n", "e"],
  5: ["w", "nw", "ne", "e"],
  6: ["w", "nw", "n", "ne", "e"],
};

export const placeOf = (seat, slot) => `${seat}:${slot}`;

export class Table {
  /** `bottom` is the seat drawn nearest; `onTap` gets the name of a place, and `onRival` a seat. */
  constructor(game, bottom, { onTap, onRival } = {}) {
    Object.assign(this, { game, onTap, onRival, places: new Map() });
    this.seats = game.seats.map((_, seat) => this.#seat(seat));
    this.turnTo(bottom);
    this.clock = el("p.clock");
    this.deckSize = el("span");
    this.caption = el("p.caption", { role: "status" });
    const pile = (name, ...more) =>
      el(`div.pile.${name}`, {}, this.#place(name), el("small", {}, capital(t(name)), more));
    const middle = el("div.middle", {}, pile("deck", this.deckSize), pile("held"), pile("discards"));
    this.element = el(
      "section.table",
      { "data-players": game.seats.length, "aria-label": t("table") },
      this.seats.map(({ element }) => element),
      middle,
      el("div.words", {}, this.clock, this.caption),
    );
    this.frame = el("div.felt", {}, this.element);
  }

  /** Draw this seat nearest. */
  turnTo(bottom) {
    const { length } = this.seats;
    this.seats.forEach(({ element }, seat) => {
      element.dataset.chair = ["s", ...CHAIRS[length]][(seat - bottom + length) % length];
    });
  }

  #place(name) {
    const onclick = () => this.onTap(name);
    const place = el("button.place", { type: "button", "data-place": name, disabled: true, onclick });
    place.append(el("span.card"), el("span.marks"));
    this.places.set(name, place);
    return place;
  }

  #seat(seat) {
    const { agent, cat } = this.game.seats[seat];
    const [score, flag] = [el("span.score"), el("span.flag")];
    const slots = Array.from({ length: this.game.slots }, (_, slot) =>
      el("div.slot", {}, this.#place(placeOf(seat, slot)), el("small", { "aria-hidden": "true" }, slot + 1)),
    );
    const who = el(
      "span.who",
      {},
      el("b", {}, seatName(this.game, seat)),
      agent && el("small", { title: agent }, agentName(agent)),
    );
    const face = el("span.portrait", {}, cat === null ? paw() : portrait(cat));
    const pick = el("button.pick", {
      type: "button",
      "data-rival": seat,
      "aria-label": seatName(this.game, seat),
      hidden: true,
      onclick: () => this.onRival(seat),
    });
    const element = el(
      "div.seat",
      { "data-seat": seat },
      pick,
      el("header", {}, face, who, score),
      el("div.hand", {}, slots),
      flag,
    );
    return { element, score, flag, pick };
  }

  /** Put a card in a place: its code, null for a back, or undefined for none. */
  put(name, card) {
    const place = this.places.get(name);
    const face = card === undefined ? "empty" : (card ?? "back");
    if (place.dataset.face === `${face}`) return;
    place.dataset.face = face;
    fill(place.firstChild, card !== undefined && cardArt(card));
    const [seat, slot] = name.split(":");
    const where = slot ? t("place", { who: seatName(this.game, seat), slot: Number(slot) + 1 }) : t(name);
    place.setAttribute("aria-label", `${where}: ${card == null ? t(`face.${face}`) : cardName(card)}`);
  }

  faceAt(name) {
    const { face } = this.places.get(name).dataset;
    return face === "empty" ? undefined : face === "back" ? null : Number(face);
  }

  /** `shows(place)` says whether a face-down card that the viewer has seen is drawn face up. */
  paint(board, mover, shows = () => true) {
    board.cards.forEach((hand, seat) => {
      hand.forEach((card, slot) => {
        const name = placeOf(seat, slot);
        this.put(name, board.face_up[seat][slot] || shows(name) ? card : null);
      });
      this.#paintSeat(board, seat, mover);
    });
    this.put("deck", board.deck ? null : undefined);
    this.put("held", board.holder === null ? undefined : board.held);
    this.put("discards", board.discards.at(-1));
    this.deckSize.textContent = ` · ${board.deck}`;
    this.clock.textContent = clockText(this.game, board);
  }

  /** The table before anything is known of it. */
  paintBacks() {
    for (const name of this.places.keys()) this.put(name, name === "held" ? undefined : null);
  }

  #paintSeat(board, seat, mover) {
    const { element, score, flag } = this.seats[seat];
    const won = (board.winners.length ? board.winners : board.round_winners).includes(seat);
    element.classList.toggle("moving", seat === mover);
    element.classList.toggle("won", won);
    const standing = this.game.rules.target_wins ? `★ ${board.wins[seat]}` : `Σ ${board.totals[seat]}`;
    const showsStanding = this.game.is_match && (board.winners.length > 0 || !board.scores);
    score.textContent = showsStanding ? standing : board.scores ? roundScore(board, seat) : "";
    score.classList.toggle("final", board.scores !== null);
    flag.textContent = board.caller === seat ? t("call") : "";
  }

  /** Outline the slots that an event concerns, so that it can be followed with no animation. */
  point({ seat, slot, other_seat, other_slot } = {}) {
    const names = [placeOf(seat, slot), placeOf(other_seat, other_slot)];
    for (const [name, place] of this.places) place.classList.toggle("touched", names.includes(name));
  }

  /** Let these places be tapped, and no others. */
  offer(names, chosen = null) {
    for (const [name, place] of this.places) {
      place.disabled = !names.includes(name) && name !== chosen;
      place.classList.toggle("chosen", name === chosen);
    }
  }

  /** Let these seats be tapped as wholes. Until one is chosen, each shows the digit that chooses it. */
  offerRivals(seats, chosen = null) {
    this.seats.forEach(({ element, pick }, seat) => {
      pick.hidden = !seats.includes(seat) || seat === chosen;
      fill(pick, !pick.hidden && chosen === null && el("kbd", {}, seats.indexOf(seat) + 1));
      element.classList.toggle("chosen", seat === chosen);
    });
  }

  /** Replace all the marks by these: each is [place, style, content, title]. */
  mark(marks) {
    for (const [name, place] of this.places) {
      const own = marks.filter(([where]) => where === name);
      fill(
        place.lastChild,
        own.map(([, style, content, title]) => el(`span.mark.${style}`, { title }, content)),
      );
    }
  }
}

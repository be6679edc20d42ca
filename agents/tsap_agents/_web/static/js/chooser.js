// Choosing one of the legal moves, by taps, buttons or keys.

import { button, el } from "./dom.js";
import { onKeys } from "./keys.js";
import { tapsOf } from "./moves.js";
import { seatName, t } from "./words.js";

// The call comes first, so that it never stands where Discard just stood.
const BUTTONS = { call: "C", discard: "X", end: "E" };
// The prompt is about the first of these kinds of move that is legal.
const PROMPTS = ["take", "keep", "peek", "swap", "draw", "discard", "end"];
const DIGITS = [1, 2, 3, 4, 5];

/** A move is made in up to three steps: `first` is a place, `rival` a seat, and then comes the last place. */
export class Chooser {
  /** `show(text, buttons)` sets the prompt; `onMove` gets the chosen move. */
  constructor(table, show, onMove, signal) {
    Object.assign(this, { table, show, onMove, moves: [], first: null, rival: null });
    const keys = {
      KeyD: () => this.tap("deck"),
      KeyT: () => this.tap("discards"),
      Escape: () => this.#goBack(),
      ArrowLeft: () => this.#moveFocus(-1),
      ArrowRight: () => this.#moveFocus(1),
    };
    for (const [kind, key] of Object.entries(BUTTONS)) keys[`Key${key}`] = () => this.#press(kind);
    for (const digit of DIGITS) keys[`Digit${digit}`] = () => this.#typeDigit(digit);
    onKeys(keys, signal);
  }

  ask(moves) {
    this.moves = moves;
    this.#select(null);
  }

  tap(place) {
    if (place === this.first) return this.#select(null);
    const move = this.#fitting().find((move) => this.#nextTap(move) === place);
    if (!move) return;
    if (tapsOf(move).at(-1) === place) this.choose(move);
    else this.#select(place);
  }

  pickRival(seat) {
    this.#select(this.first, seat);
  }

  choose(move) {
    Object.assign(this, { moves: [], first: null, rival: null });
    this.table.offer([]);
    this.table.offerRivals([]);
    this.onMove(move);
  }

  /** The moves that the steps so far can still lead to. */
  #fitting(rival = this.rival) {
    return this.moves
      .filter((move) => this.first === null || tapsOf(move)[0] === this.first)
      .filter((move) => rival === null || move.other_seat === rival);
  }

  #nextTap(move) {
    return tapsOf(move)[this.first === null ? 0 : 1];
  }

  #targets() {
    return [...new Set(this.#fitting().map((move) => this.#nextTap(move)))].filter(Boolean);
  }

  /** The rivals to choose among, if there is such a choice. */
  #rivals() {
    const seats = new Set(this.#fitting(null).map((move) => move.other_seat));
    return this.first !== null && seats.size > 1 ? [...seats] : [];
  }

  #needsRival() {
    return this.rival === null && this.#rivals().length > 0;
  }

  #find(kind) {
    return this.#fitting().find((move) => move.kind === kind);
  }

  /** A key works only while its button is shown. */
  #press(kind) {
    if (this.#find(kind)) this.choose(this.#find(kind));
  }

  #goBack() {
    if (this.first !== null) this.#select(this.rival === null ? null : this.first);
  }

  #select(first, rival = null) {
    Object.assign(this, { first, rival });
    this.table.offer(this.#targets(), first);
    this.table.offerRivals(this.#rivals(), rival);
    this.show(this.#question(), this.#buttons());
  }

  #question() {
    if (this.#needsRival()) return t("ask.swap.rival");
    if (this.rival !== null) return t("ask.swap.slot", { who: seatName(this.table.game, this.rival) });
    const kind = PROMPTS.find((kind) => this.#find(kind));
    return t(`ask.${kind}${this.first === null ? "" : ".second"}`);
  }

  #buttons() {
    if (this.first !== null) {
      return button([t("button.back"), el("kbd", {}, "Esc")], () => this.#goBack(), { name: "back" });
    }
    const buttonFor = ([kind, key]) => {
      const label = [t(kind === "call" ? kind : `button.${kind}`), el("kbd", {}, key)];
      return button(label, () => this.#press(kind), { "data-move": kind });
    };
    return Object.entries(BUTTONS)
      .filter(([kind]) => this.#find(kind))
      .map(buttonFor);
  }

  /** A digit means a rival while one must be chosen, and else a slot. Only one seat's slots are then on offer. */
  #typeDigit(digit) {
    if (this.#needsRival()) return this.pickRival(this.#rivals()[digit - 1] ?? null);
    const place = this.#targets().find((name) => name.endsWith(`:${digit - 1}`));
    if (place) this.tap(place);
  }

  #moveFocus(step) {
    const choices = this.#needsRival()
      ? this.#rivals().map((seat) => this.table.seats[seat].pick)
      : this.#targets().map((name) => this.table.places.get(name));
    const position = choices.indexOf(document.activeElement);
    choices.at(position < 0 ? 0 : (position + step) % choices.length)?.focus();
  }
}

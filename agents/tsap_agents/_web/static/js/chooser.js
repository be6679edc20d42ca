// Choosing one of the legal moves, by taps, buttons or keys.

import { button, el, onKeys } from "./dom.js";
import { tapsOf } from "./moves.js";
import { placeOf } from "./table.js";
import { t } from "./words.js";

// The call comes first, so that it never stands where Discard just stood.
const BUTTONS = { call: "C", discard: "X", end: "E" };

export class Chooser {
  /** `show(text, buttons)` sets the prompt; `onMove` gets the chosen move. */
  constructor(table, show, onMove, signal) {
    Object.assign(this, { table, show, onMove, moves: [], first: null });
    const keys = {
      KeyD: () => this.tap("deck"),
      KeyT: () => this.tap("discards"),
      Escape: () => this.first && this.tap(this.first),
      ArrowLeft: () => this.#moveFocus(-1),
      ArrowRight: () => this.#moveFocus(1),
    };
    for (const [kind, key] of Object.entries(BUTTONS))
      keys[`Key${key}`] = () => this.#choose(this.#find(kind));
    for (let slot = 0; slot < table.game.slots; slot++) keys[`Digit${slot + 1}`] = () => this.#tapSlot(slot);
    onKeys(keys, signal);
  }

  ask(moves, extraMoves) {
    Object.assign(this, { moves, extraMoves, first: null });
    this.#refresh();
  }

  tap(place) {
    if (place === this.first) this.first = null;
    else if (!this.#targets().includes(place)) return;
    else {
      const fitting = (taps) => this.moves.find((move) => `${tapsOf(move)}` === `${taps}`);
      const move = fitting([this.first, place]) ?? fitting([place]);
      if (move) return this.#choose(move);
      this.first = place;
    }
    this.#refresh();
  }

  #find(kind) {
    return this.moves.find((move) => move.kind === kind);
  }

  #targets() {
    const all = this.moves.map(tapsOf).filter((taps) => taps.length);
    return this.first
      ? all.filter(([first]) => first === this.first).map(([, second]) => second)
      : all.map(([first]) => first);
  }

  #choose(move) {
    if (!move) return;
    Object.assign(this, { moves: [], first: null });
    this.table.offer([]);
    this.onMove(move);
  }

  #refresh() {
    this.table.offer(this.#targets(), this.first);
    const kind = ["take", "keep", "peek", "swap", "draw", "discard", "end"].find((kind) => this.#find(kind));
    const text = t(`ask.${kind}${this.first ? ".second" : ""}`);
    const buttons = Object.entries(BUTTONS).filter(([name]) => this.#find(name) && !this.first);
    this.show(
      this.extraMoves && this.#find("draw") && !this.first
        ? `${t("ask.extra", { count: this.extraMoves })} ${text}`
        : text,
      [
        buttons.map(([name, key]) =>
          button(
            [t(name === "call" ? name : `button.${name}`), el("kbd", {}, key)],
            () => this.#choose(this.#find(name)),
            { "data-move": name },
          ),
        ),
        this.first && button([t("button.back"), el("kbd", {}, "Esc")], () => this.tap(this.first)),
      ],
    );
  }

  /** A digit means a slot of the seat that has the focus, or else of the first seat on offer. */
  #tapSlot(slot) {
    const focused = document.activeElement?.dataset.place;
    const slots = this.#targets().filter((place) => place.includes(":"));
    const near = slots.includes(focused) ? focused : slots[0];
    if (near) this.tap(placeOf(near.split(":")[0], slot));
  }

  #moveFocus(step) {
    const targets = [...new Set(this.#targets())];
    const position = targets.indexOf(document.activeElement?.dataset.place);
    this.table.places.get(targets.at(position < 0 ? 0 : (position + step) % targets.length))?.focus();
  }
}

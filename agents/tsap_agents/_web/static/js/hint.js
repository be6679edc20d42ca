// The champion's advice on the person's next move.

import { get, newestOnly } from "./api.js";
import { button, el, fill } from "./dom.js";
import { attempt } from "./failures.js";
import { onKeys } from "./keys.js";
import { probabilityMarks } from "./moves.js";
import { moveName } from "./narrate.js";
import { likelyMoves, otherRulesNote, panel } from "./panels.js";
import { percent, stake, t } from "./words.js";

export class Hint {
  constructor(table, chooser, signal) {
    Object.assign(this, { table, chooser, game: table.game, nextSignal: newestOnly(signal), best: null });
    this.element = el("div.hint");
    this.button = button([t("button.hint"), el("kbd", {}, "H")], () => this.#ask(), { name: "hint" });
    // This stands in the prompt, because on a phone the panel is out of sight.
    this.legend = el("small.legend", { hidden: true }, t("hint.legend"));
    onKeys({ KeyH: () => this.#ask(), KeyP: () => this.#play() }, signal);
  }

  /** A hint is for one decision, so the next move drops it, even if it has not come yet. */
  clear() {
    this.nextSignal();
    this.best = null;
    this.legend.hidden = true;
    this.table.mark([]);
    fill(this.element);
  }

  async #ask() {
    if (!this.chooser.moves.length || this.button.ariaBusy === "true") return;
    const { caption } = this.table;
    const before = caption.textContent;
    const signal = this.nextSignal();
    this.button.ariaBusy = "true";
    caption.textContent = t("hint.busy");
    const hint = await attempt(() => get(`games/${this.game.id}/hint`, {}, signal));
    this.button.ariaBusy = "false";
    if (hint) this.#show(hint);
    else if (!signal.aborted) caption.textContent = before;
  }

  #show({ moves, chance, other_rules }) {
    const { game, table } = this;
    this.best = moves.reduce((best, move) => (move.probability > best.probability ? move : best));
    this.legend.hidden = false;
    table.mark(probabilityMarks(moves));
    table.caption.textContent = t("hint.best", { move: moveName(game, this.best) });
    const parts = [
      el("p.note", {}, t("hint.moves")),
      likelyMoves(game, moves),
      button([t("hint.play"), el("kbd", {}, "P")], () => this.#play(), { name: "follow" }),
      el("p.note", {}, t("hint.chance", { stake: stake(game), chance: percent(chance) })),
      otherRulesNote(other_rules.filter((name) => !game.other_rules.includes(name))),
    ];
    fill(this.element, panel("hint", parts));
  }

  #play() {
    if (this.best) this.chooser.choose(this.best);
  }
}

// The score sheet.

import { paw } from "./art.js";
import { el, fill } from "./dom.js";
import { roundScore } from "./narrate.js";
import { goal, houseRules } from "./rules.js";
import { seatName, t } from "./words.js";

export class ScoreSheet {
  constructor(game) {
    this.game = game;
    this.scroller = el("div.scroll", { tabindex: 0 });
    this.element = el(
      "div",
      {},
      [goal(game.rules), ...houseRules(game.rules)].map((note) => el("p.note", {}, note)),
      this.scroller,
    );
  }

  /** As it stands after these frames, with the newest round in view. */
  show(frames) {
    const rounds = frames.filter(({ event }) => event.kind === "score").map(({ board }) => board);
    if (rounds.length === this.rounds) return;
    this.rounds = rounds.length;
    fill(this.scroller, this.#table(rounds)).scrollTop = this.scroller.scrollHeight;
  }

  #table(rounds) {
    const { game } = this;
    const row = (label, cell) =>
      el(
        "tr",
        {},
        el("th", { scope: "row" }, label),
        game.seats.map((_, seat) => cell(seat)),
      );
    const score = (board) => (seat) =>
      el(
        "td",
        {},
        el(board.round_winners.includes(seat) ? "mark" : "span", {}, roundScore(board, seat)),
        board.caller === seat && el("sup", { title: t("call") }, paw()),
      );
    const sum = (name) => row(t(`sheet.${name}`), (seat) => el("td", {}, rounds.at(-1)?.[name][seat] ?? 0));
    const name = (seat) => el("th", { scope: "col", "data-seat": seat }, seatName(game, seat));
    const lines = rounds.map((board) => row(board.round + 1, score(board)));
    return el(
      "table",
      { "data-players": game.seats.length },
      el("thead", {}, row("", name)),
      el("tbody", {}, lines),
      el("tfoot", {}, sum("totals"), game.rules.target_wins && sum("wins")),
    );
  }
}

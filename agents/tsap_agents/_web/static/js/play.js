// The screen on which a person plays.

import { animate, flip, pause } from "./animate.js";
import { get, post } from "./api.js";
import { Chooser } from "./chooser.js";
import { button, el, fill, onKeys, toggle } from "./dom.js";
import { probabilityMarks } from "./moves.js";
import { lastRound, logLines, moveName, tell, winners } from "./narrate.js";
import { likelyMoves, otherRulesNote, panel, recordLink, scoreSheet, toast } from "./panels.js";
import { recall, remember } from "./store.js";
import { Table, placeOf } from "./table.js";
import { percent, t } from "./words.js";

class Play {
  constructor(state, signal) {
    const progress = recall("progress");
    Object.assign(this, { state, signal, game: state.game, frames: state.frames });
    // How many frames the person has watched, so that a reload neither skips nor repeats a showing.
    const lastOwn = this.frames.findLastIndex(({ event }) => event.seat === this.game.you && event.is_move);
    this.shown = Math.max(lastOwn, progress?.id === this.game.id ? progress.shown : 0);
    this.assist = recall("assist", false);
    this.glimpsed = () => false;
    this.table = new Table(this.game, this.game.you, (place) => this.chooser.tap(place));
    this.chooser = new Chooser(
      this.table,
      (...prompt) => this.#ask(...prompt),
      (move) => this.#send(move),
      signal,
    );
    [this.prompt, this.hint, this.sheet, this.log] = [
      el("div.prompt"),
      el("div.hint"),
      el("div"),
      el("ol.lines"),
    ];
    onKeys({ KeyH: () => this.chooser.moves.length && this.#showHint() }, signal);
    this.leave = button(t("button.leave"), () => this.#leave(), { name: "leave" });
    const options = [toggle(t("assist"), "assist", this.assist, (on) => this.#setAssist(on)), this.leave];
    this.element = el(
      "div.screen.play",
      {},
      el("div.stage", {}, this.table.element, this.prompt),
      el(
        "aside",
        {},
        this.hint,
        el("section.panel.options", {}, options, otherRulesNote(this.game.other_rules)),
        panel("sheet", this.sheet),
        panel("log", this.log),
      ),
    );
  }

  /** Show the frames that the person has not watched yet, then ask for a move. */
  async catchUp() {
    this.#say("");
    if (this.shown) this.#arrive(this.shown);
    while (this.shown < this.frames.length && !this.signal.aborted) {
      await this.#show(this.frames[this.shown]);
      if (!this.signal.aborted) remember("progress", { id: this.game.id, shown: this.shown });
    }
    if (this.signal.aborted) return;
    this.#paint(this.state.is_over ? null : this.game.you);
    if (this.state.is_over) this.#finish();
    else this.chooser.ask(this.state.moves, this.state.extra_moves);
  }

  async #show(frame) {
    const { event, board } = frame;
    const own = event.seat === this.game.you;
    if (this.shown && event.is_move) this.#paint(event.seat);
    if (event.is_move && !own && event.kind !== "end") await pause(450);
    if (event.kind !== "end") this.table.caption.textContent = tell(this.game, frame);
    await animate(this.table, frame);
    this.#arrive(this.shown + 1);
    if (event.kind === "deal") await this.#showOuterCards(board);
    else if (event.kind === "peek" && own) await pause(900);
    else if (event.kind === "score" && this.frames[this.shown]?.event.kind === "deal") {
      await this.#wait(tell(this.game, frame), "next");
    }
  }

  #arrive(shown) {
    this.shown = shown;
    const { event } = this.frames[shown - 1];
    this.glimpsed = (place) =>
      event.kind === "peek" && event.seat === this.game.you && place === placeOf(event.seat, event.slot);
    if (event.kind !== "end") this.table.caption.textContent = tell(this.game, this.frames[shown - 1]);
    this.#paint(event.is_move ? event.seat : null);
  }

  async #showOuterCards(board) {
    const { you } = this.game;
    const hidden = board.cards[you].flatMap((card, slot) =>
      card === null || board.face_up[you][slot] ? [] : [slot],
    );
    if (!hidden.length) return;
    const turn = (up) =>
      Promise.all(
        hidden.map((slot) => flip(this.table, placeOf(you, slot), up ? board.cards[you][slot] : null)),
      );
    this.glimpsed = () => true;
    await turn(true);
    await this.#wait(t("ask.remember"), "ready");
    this.glimpsed = () => false;
    await turn(this.assist);
  }

  #paint(mover) {
    this.mover = mover;
    const past = this.frames.slice(0, this.shown);
    this.table.paint(past.at(-1).board, mover, (place) => this.assist || this.glimpsed(place));
    fill(this.sheet, scoreSheet(this.game, past));
    // Without the assist, the log must not do the remembering: it starts after the person's last move.
    const round = lastRound(past);
    const lastOwn = round.findLastIndex(({ event }) => event.is_move && event.seat === this.game.you);
    const lines =
      this.assist || past.at(-1).board.scores ? round : round.slice(Math.min(lastOwn + 1, round.length - 1));
    fill(this.log, logLines(this.game, lines));
  }

  #say(text, ...buttons) {
    fill(this.prompt, el("p", { "aria-live": "polite" }, text), el("div.buttons", {}, buttons));
  }

  #ask(text, buttons) {
    this.#say(
      text,
      buttons,
      button([t("button.hint"), el("kbd", {}, "H")], () => this.#showHint(), { name: "hint" }),
    );
  }

  #wait(text, name) {
    return new Promise((resolve) => {
      const proceed = button(t(`button.${name}`), () => resolve(this.#say("")), { name, "data-main": true });
      this.#say(text, proceed);
      proceed.focus({ preventScroll: true });
    });
  }

  async #send(move) {
    this.#say("");
    this.table.mark([]);
    fill(this.hint);
    const { id } = this.game;
    try {
      this.state = await post(`games/${id}/moves`, { action: move.action, step: this.state.step });
      this.frames = this.frames.concat(this.state.frames);
    } catch (error) {
      toast(error);
      // Another tab may have moved: carry on from wherever the game stands.
      const state = await get(`games/${id}`).catch(() => null);
      if (state) Object.assign(this, { state, frames: state.frames });
    }
    await this.catchUp();
  }

  async #showHint() {
    const { step } = this.state;
    const hint = await get(`games/${this.game.id}/hint`).catch(toast);
    if (!hint || step !== this.state.step || !this.chooser.moves.length) return;
    this.table.mark(probabilityMarks(hint.moves));
    const chance = el("p.note", {}, t("hint.chance", { chance: percent(hint.chance) }));
    fill(this.hint, panel("hint", likelyMoves(this.game, hint.moves), chance));
    const best = hint.moves.reduce((one, other) => (other.probability > one.probability ? other : one));
    this.table.caption.textContent = t("hint.best", { move: moveName(this.game, best) });
  }

  #setAssist(on) {
    this.assist = on;
    remember("assist", on);
    if (this.shown) this.#paint(this.mover);
  }

  async #leave() {
    if (!confirm(t("ask.leave")) || !(await post(`games/${this.game.id}/leave`).catch(toast))) return;
    remember("progress", { id: this.game.id, shown: this.frames.length });
    dispatchEvent(new Event("hashchange"));
  }

  #finish() {
    const { board } = this.frames.at(-1);
    const { id, you } = this.game;
    const review = el("a.button", { href: `#/review/${id}/${you}`, "data-main": true }, t("button.review"));
    const again = el("a.button", { href: "#/" }, t("button.again"));
    this.#say(
      board.winners.length ? winners(this.game, board) : t("result.left"),
      review,
      again,
      recordLink(this.game),
    );
    this.prompt.classList.add("over");
    this.leave.remove();
    review.focus({ preventScroll: true });
  }
}

export async function playScreen(root, signal, id) {
  const state = await get(`games/${id}`);
  if (signal.aborted) return;
  const play = new Play(state, signal);
  fill(root, play.element);
  await play.catchUp();
}

// The screen on which a person plays.

import { animate, flip, still } from "./animate.js";
import { get, post } from "./api.js";
import { Chooser } from "./chooser.js";
import { turnNotice } from "./clock.js";
import { confirmed } from "./dialogs.js";
import { button, el, fill, toggle } from "./dom.js";
import { attempt } from "./failures.js";
import { gestureEnds, ignoreDoubleTaps } from "./gestures.js";
import { Hint } from "./hint.js";
import { onKeys } from "./keys.js";
import { lastRound, logLines, tell, winners } from "./narrate.js";
import { pace, paceChooser, pause } from "./pace.js";
import { downloadButton, otherRulesNote, panel } from "./panels.js";
import { setRules } from "./rules.js";
import { ScoreSheet } from "./sheet.js";
import { recall, remember } from "./store.js";
import { Table, placeOf } from "./table.js";
import { t } from "./words.js";

class Play {
  constructor(state, signal) {
    const progress = recall("progress");
    Object.assign(this, { state, signal, game: state.game, frames: state.frames });
    // How many frames the person has watched, so that a reload neither skips nor repeats a showing.
    const lastOwn = this.frames.findLastIndex(({ event }) => event.seat === this.game.you && event.is_move);
    if (progress?.id === this.game.id) this.shown = Math.max(lastOwn, progress.shown);
    else this.shown = state.is_over ? this.frames.length : Math.max(lastOwn, 0);
    if (!state.is_over) remember("progress", { id: this.game.id, shown: this.shown });
    this.assist = recall("assist", false);
    this.glimpsed = () => false;
    this.table = new Table(this.game, this.game.you, {
      onTap: (place) => this.chooser.tap(place),
      onRival: (seat) => this.chooser.pickRival(seat),
    });
    this.chooser = new Chooser(
      this.table,
      (...prompt) => this.#ask(...prompt),
      (move) => this.#send(move),
      signal,
    );
    this.hint = new Hint(this.table, this.chooser, signal);
    this.prompt = el("div.prompt");
    this.sheet = new ScoreSheet(this.game);
    this.log = el("ol.lines");
    onKeys({ Enter: () => this.prompt.querySelector("[data-main]")?.click() }, signal);
    this.leave = button(t("button.leave"), () => this.#leave(), { name: "leave" });
    const options = [toggle(t("assist"), "assist", this.assist, (on) => this.#setAssist(on)), this.leave];
    const stage = el("div.stage", {}, this.table.frame, el("div.errors"), this.prompt);
    ignoreDoubleTaps(stage);
    this.element = el(
      "div.screen.play",
      {},
      stage,
      el(
        "aside",
        {},
        this.hint.element,
        el("section.panel.options", {}, options, paceChooser(), otherRulesNote(this.game.other_rules)),
        panel("sheet", this.sheet.element),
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
      this.#noteProgress({ id: this.game.id, shown: this.shown });
    }
    await this.gesture;
    if (this.signal.aborted) return;
    this.#paint(this.state.is_over ? null : this.game.you);
    if (this.state.is_over) this.#finish();
    else this.chooser.ask(this.state.moves);
  }

  /** The note is also what leads back to the game, so looking at an older one must leave it alone. */
  #noteProgress(progress) {
    if (!this.signal.aborted && recall("progress")?.id === this.game.id) remember("progress", progress);
  }

  async #show(frame) {
    const { event, board } = frame;
    const own = event.seat === this.game.you;
    if (event.kind === "end") return this.#arrive(this.shown + 1);
    if (this.shown && event.is_move) this.#paint(event.seat);
    if (event.is_move && !own) await pause(450);
    this.table.point();
    this.table.caption.textContent = tell(this.game, frame);
    await animate(this.table, frame);
    this.#arrive(this.shown + 1);
    const next = this.frames.slice(this.shown).find((later) => later.event.kind !== "end")?.event;
    if (event.kind === "deal") await this.#showOuterCards(board);
    else if (event.kind === "score" && this.game.is_match) await this.#showSums(frame, next);
    else if (next && own && event.kind === "peek") await this.#wait(t("ask.remember.peek"), "seen");
    else if (next) await this.#linger(frame, own);
  }

  /** The next deal, or the totals of the match, will take the place of the round's sums. */
  #showSums(frame, next) {
    return this.#wait(tell(this.game, frame), next.kind === "deal" ? "next" : "result");
  }

  /** Leave an event on the table until it has been taken in, as another is about to follow. */
  async #linger({ event, board }, own) {
    const isNews = !own || !event.is_move;
    const isWhole = board.holder === null;
    if (isNews && isWhole && event.is_move && pace() === "step") await this.#wait("", "continue");
    else if (isNews && still()) await pause(isWhole ? 1300 : 400);
  }

  #arrive(shown) {
    this.shown = shown;
    // The end of a turn changes nothing on the table, so the move before it stays in view.
    const frame = this.frames.findLast(({ event }, number) => number < shown && event.kind !== "end");
    const { event } = frame;
    this.glimpsed = (place) =>
      frame === this.frames[shown - 1] &&
      event.kind === "peek" &&
      event.seat === this.game.you &&
      place === placeOf(event.seat, event.slot);
    this.table.caption.textContent = tell(this.game, frame);
    this.table.point(event);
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
    this.sheet.show(past);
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

  #ask(question, buttons) {
    const { rules } = this.game;
    const { moves, extra_moves } = this.state;
    const notice = turnNotice(rules, this.frames.at(-1).board);
    const risksPenalty = rules.wrong_call_penalty > 0 && moves.some(({ kind }) => kind === "call");
    const text = [
      notice && el("em.warns", {}, `${notice} `),
      extra_moves > 0 && `${t("ask.extra", { count: extra_moves })} `,
      question,
      risksPenalty && ` ${t("ask.penalty", { count: rules.wrong_call_penalty })}`,
      this.hint.legend,
    ];
    this.#say(text, buttons, this.hint.button);
  }

  async #wait(text, name) {
    await this.gesture;
    await new Promise((resolve) => {
      const proceed = button(t(`button.${name}`), resolve, { name, "data-main": true });
      this.#say(text, proceed);
      proceed.focus({ preventScroll: true });
    });
    this.#endGesture();
  }

  #endGesture() {
    this.#say("");
    this.gesture = gestureEnds();
  }

  async #send(move) {
    this.#endGesture();
    this.hint.clear();
    const path = `games/${this.game.id}`;
    const next = await attempt(() => post(`${path}/moves`, { action: move.action, step: this.state.step }));
    if (next) {
      Object.assign(this, { state: next, frames: this.frames.concat(next.frames) });
    } else {
      // Another tab may have moved: carry on from wherever the game stands.
      const state = await get(path).catch(() => null);
      if (state) Object.assign(this, { state, frames: state.frames });
    }
    await this.catchUp();
  }

  #setAssist(on) {
    this.assist = on;
    remember("assist", on);
    if (this.shown) this.#paint(this.mover);
  }

  async #leave() {
    if (!(await confirmed(t("ask.leave"), t("button.leave"), t("button.stay")))) return;
    if (!(await attempt(() => post(`games/${this.game.id}/leave`)))) return;
    this.#noteProgress(null);
    dispatchEvent(new Event("hashchange"));
  }

  #finish() {
    const { board } = this.frames.at(-1);
    const { id, you } = this.game;
    const review = el("a.button", { href: `#/review/${id}/${you}`, "data-main": true }, t("button.review"));
    const again = el("a.button", { href: "#/" }, t("button.again"));
    this.#say(
      board.winners.length ? winners(this.game, board) : t("result.stopped"),
      review,
      again,
      downloadButton(this.game),
    );
    this.prompt.classList.add("over");
    this.leave.remove();
    this.#noteProgress(null);
    review.focus({ preventScroll: true });
  }
}

export async function playScreen({ root, signal }, id) {
  const play = new Play(await get(`games/${id}`, {}, signal), signal);
  setRules(play.game.rules);
  fill(root, play.element);
  play.catchUp();
}

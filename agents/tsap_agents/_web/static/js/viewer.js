// Stepping through a finished game. Watching and reviewing both build on it.

import { animate, still } from "./animate.js";
import { button, el } from "./dom.js";
import { onKeys } from "./keys.js";
import { tell } from "./narrate.js";
import { pause } from "./pace.js";
import { setRules } from "./rules.js";
import { Table } from "./table.js";
import { t } from "./words.js";

export class Viewer {
  /** Position i is the table before action i. `onArrive` gets each position that is shown. */
  constructor({ game, frames, positions }, bottom, onArrive, signal) {
    Object.assign(this, { game, frames, positions, onArrive, signal, step: 0, journey: 0, playing: false });
    setRules(game.rules, "watch");
    this.table = new Table(game, bottom);
    const oninput = () => this.goTo(this.slider.value);
    this.slider = el("input", {
      type: "range",
      name: "step",
      min: 0,
      max: positions.length - 1,
      "aria-label": t("viewer.step"),
      oninput,
    });
    this.counter = el("output");
    const control = (name, sign, act) =>
      button(sign, act, { name, title: t(`viewer.${name}`), "aria-label": t(`viewer.${name}`) });
    const [back, forward] = [() => this.goTo(this.step - 1), () => this.#stop().#advance()];
    this.playButton = button(t("viewer.play"), () => this.#togglePlaying(), {
      name: "play",
      "data-main": true,
    });
    const buttons = [control("back", "←", back), this.playButton, control("forward", "→", forward)];
    const controls = el("div.prompt.controls", {}, el("div.buttons", {}, buttons), this.slider, this.counter);
    this.element = el("div.stage", {}, this.table.frame, el("div.errors"), controls);
    const [Home, End] = [() => this.goTo(0), () => this.goTo(positions.length - 1)];
    onKeys({ ArrowLeft: back, ArrowRight: forward, Home, End, KeyP: () => this.#togglePlaying() }, signal);
  }

  /** The frames up to the position that is shown. */
  get past() {
    return this.frames.slice(0, this.positions[this.step].frames);
  }

  /** `step` may come from the address, so anything leads to the nearest position. */
  goTo(step) {
    this.#stop().journey++;
    const nearest = Math.round(Number(step)) || 0;
    this.#arrive(Math.max(0, Math.min(nearest, this.positions.length - 1)));
  }

  /** Show the same game as another viewer saw it. The step stays, and playback goes on. */
  changeView({ frames, positions }, bottom) {
    Object.assign(this, { frames, positions });
    this.journey++;
    this.table.turnTo(bottom);
    this.#arrive(this.step);
  }

  /** Tell `onArrive` of this position again. An animation does so by itself when it ends. */
  refresh() {
    if (!this.moving) this.onArrive(this.positions[this.step]);
  }

  #arrive(step) {
    this.step = this.slider.value = step;
    const position = this.positions[step];
    const { past } = this;
    this.table.paint(past.at(-1).board, position.mover);
    const isGivenUp = step === this.positions.length - 1 && !past.at(-1).board.winners.length;
    this.table.caption.textContent = isGivenUp ? t("watch.givenUp") : tell(this.game, past.at(-1));
    this.table.point(past.at(-1).event);
    this.counter.textContent = `${step} / ${this.positions.length - 1}`;
    this.onArrive(position);
  }

  /** Animate the next step. A step asked for during an animation is taken at once, and the table repainted. */
  async #advance() {
    const [from, to] = this.positions.slice(this.step, this.step + 2);
    if (!to) return;
    if (this.moving) return this.goTo(this.step + 1);
    const journey = ++this.journey;
    this.moving = true;
    this.step++;
    this.table.mark([]);
    this.table.point();
    for (const frame of this.frames.slice(from.frames, to.frames)) {
      this.table.caption.textContent = tell(this.game, frame);
      await animate(this.table, frame);
      if (journey !== this.journey) break;
      this.table.paint(frame.board, from.mover);
    }
    this.moving = false;
    if (!this.signal.aborted) this.#arrive(this.step);
  }

  #stop() {
    this.playing = null;
    this.playButton.textContent = t("viewer.play");
    return this;
  }

  async #togglePlaying() {
    if (this.playing) return this.#stop();
    if (this.step === this.positions.length - 1) this.goTo(0);
    const run = (this.playing = Symbol());
    this.playButton.textContent = t("viewer.pause");
    while (this.playing === run && !this.signal.aborted) {
      await this.#advance();
      // A showdown waits for the viewer.
      if (this.positions[this.step].mover === null) return this.#stop();
      await pause(still() ? 1600 : 900);
    }
  }
}

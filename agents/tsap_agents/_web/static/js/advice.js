// The screen for a game with real cards: the person enters what happens, and gets advice on their moves.
// The transcript is the whole state. The browser stores it, and the server says what it needs next.

import { answerButtons } from "./answers.js";
import { newestOnly, post } from "./api.js";
import { button, el, fill } from "./dom.js";
import { attempt } from "./failures.js";
import { ignoreDoubleTaps } from "./gestures.js";
import { tapsOf } from "./moves.js";
import { moveName, winners } from "./narrate.js";
import { otherRulesNote, panel, save } from "./panels.js";
import { setRules } from "./rules.js";
import { recall, remember } from "./store.js";
import { Table } from "./table.js";
import { language, percent, stake, t } from "./words.js";

const request = (name, fields, signal) =>
  post(`advice/${name}`, { transcript: recall("transcript"), language: language(), ...fields }, signal);

class Advice {
  constructor(signal) {
    Object.assign(this, { signal, nextSignal: newestOnly(signal) });
    this.lastLine = el("p.note.last");
    this.undo = button(t("button.undo"), () => this.step("undo"), { name: "undo" });
    this.question = el("p.asked", { role: "status", tabindex: -1 });
    this.answers = el("div.answers");
    this.ranking = el("div");
    this.lines = el("pre.lines", { tabindex: 0 });
    this.stage = el("div.stage");
    const header = el("header", {}, this.lastLine, this.undo);
    const parts = [header, this.question, this.answers, this.ranking, el("div.errors"), this.#typingForm()];
    this.entry = el("section.panel.entry", {}, parts);
    ignoreDoubleTaps(this.answers, this.ranking);
    const download = () => save(new Blob([recall("transcript")]), "tsap-transcript.txt");
    const links = [
      button(t("button.save"), download, { name: "download" }),
      el("a.button", { href: "#/advice/new", name: "new" }, t("button.again")),
    ];
    const aside = el("aside", {}, this.entry, panel("transcript", this.lines, el("div.buttons", {}, links)));
    this.element = el("div.screen.advice", {}, this.stage, aside);
    this.#showTranscript(recall("transcript"));
    // Another tab has changed the game.
    addEventListener("storage", ({ key }) => key === "tsap.transcript" && this.step("question"), { signal });
  }

  /** Send the transcript to this route, and show the result. Returns whether the server accepted it. */
  async step(route, fields = {}) {
    if (this.#isBusy) return false; // An answer is meant for the question on the screen, which is about to go.
    this.entry.ariaBusy = "true";
    const state = await attempt(() => request(route, fields, this.signal));
    if (state) this.#show(state);
    this.entry.ariaBusy = "false";
    return state !== null;
  }

  get #isBusy() {
    return this.entry.ariaBusy === "true";
  }

  #typingForm() {
    const input = el("input", {
      type: "text",
      name: "entry",
      value: recall("draft", ""),
      placeholder: t("advice.example"),
      "aria-label": t("advice.type"),
      autocomplete: "off",
      autocapitalize: "none",
      spellcheck: "false",
      oninput: () => remember("draft", input.value),
    });
    const onsubmit = async (event) => {
      event.preventDefault();
      const answer = input.value.trim();
      if (!answer || this.#isBusy) return;
      input.value = "";
      const isUndo = answer.toLowerCase() === t("word.undo");
      const isAccepted = await (isUndo ? this.step("undo") : this.step("enter", { answer }));
      if (!isAccepted) input.value ||= answer;
      remember("draft", input.value);
    };
    return el("form", { onsubmit }, input, el("button.button", { name: "enter" }, t("button.enter")));
  }

  #show(state) {
    const { transcript, game, board, kind } = state;
    remember("transcript", transcript);
    setRules(game.rules, "advice");
    this.#showTranscript(transcript);
    this.#showTable(state);
    this.undo.disabled = !state.can_undo;
    fill(this.lastLine, state.can_undo && transcript.trim().split("\n").at(-1));
    fill(this.question, state.question, kind === "over" && ` ${winners(game, board)}`);
    this.answers.dataset.kind = kind;
    fill(this.answers, answerButtons(state, this.#enter));
    const signal = this.nextSignal();
    fill(this.ranking);
    // The button that had the focus may be gone. From the question, Tab leads to the new answers.
    if (document.activeElement === document.body) this.question.focus();
    if (state.your_move) this.#rank(game, signal);
  }

  #enter = (answer) => this.step("enter", { answer });

  #showTranscript(transcript) {
    fill(this.lines, transcript).scrollTop = this.lines.scrollHeight;
  }

  #showTable({ game, board, mover }) {
    this.table = new Table(game, game.you);
    if (board) this.table.paint(board, mover);
    else this.table.paintBacks();
    fill(this.stage, this.table.frame);
  }

  /** The advice comes below the answers, so that no button moves under a finger. */
  async #rank(game, signal) {
    fill(this.ranking, el("p.note.busy", { role: "status" }, t("hint.busy")));
    const advice = await attempt(() => request("moves", {}, signal));
    if (signal.aborted) return;
    const retry = button(t("button.retry"), () => this.step("question"), { name: "retry" });
    if (!advice) return fill(this.ranking, retry);
    const row = (move) => {
      const label = [el("span", {}, moveName(game, move)), el("b", {}, percent(move.chance))];
      const attributes = { "data-action": move.action, "--share": move.chance };
      const choice = button(label, () => this.#enter(move.answer), attributes);
      return el("li", {}, choice);
    };
    fill(
      this.ranking,
      el("p.note", { role: "status" }, t("advise.title", { stake: stake(game) })),
      el("ol.ranking", {}, advice.moves.map(row)),
      otherRulesNote(advice.other_rules),
    );
    this.table.mark(tapsOf(advice.moves[0]).map((place) => [place, "better", "✓"]));
  }
}

export async function adviceScreen({ root, signal }) {
  if (!recall("transcript")) return location.replace("#/advice/new");
  const advice = new Advice(signal);
  fill(root, advice.element);
  await advice.step("question");
}

// The screen that grades a seat's decisions.

import { get, newestOnly } from "./api.js";
import { button, el, fill, select } from "./dom.js";
import { attempt } from "./failures.js";
import { gradeMarks, signedMoves } from "./moves.js";
import { moveName } from "./narrate.js";
import { downloadButton, otherRulesNote, panel } from "./panels.js";
import { Viewer } from "./viewer.js";
import { percent, seatName, signedPercent, stake, t } from "./words.js";

function ledger({ expected, luck, decisions, result }, isFinished) {
  const row = (name, share, text) =>
    el(
      share < 0 ? "li.loss" : "li",
      { "--share": Math.min(1, Math.abs(share)) },
      el("span", {}, t(`review.${name}`)),
      el("b", {}, text),
    );
  return el(
    "ol.bars.ledger",
    {},
    row("expected", expected, percent(expected, 1)),
    row("luck", luck, signedPercent(luck)),
    row("decisions", decisions, signedPercent(decisions)),
    row(isFinished ? "result" : "left", result, percent(result, 1)),
  );
}

function gradeCard(game, grade) {
  const line = ([move, style, sign]) =>
    el("span.line", {}, el(`span.mark.${style}`, {}, sign), moveName(game, move));
  const where = t(game.is_match ? "review.whereInMatch" : "review.where", {
    round: grade.round + 1,
    turn: grade.turn + 1,
  });
  const interval = t("review.interval", {
    low: percent(Math.max(0, grade.ci_low), 1),
    high: percent(grade.ci_high, 1),
  });
  return [
    el("span.heading", {}, el("b", {}, where), grade.better && el("b.cost", {}, signedPercent(-grade.cost))),
    signedMoves(grade).map(line),
    el(
      "small",
      {},
      grade.better
        ? `${t(grade.is_mistake ? "review.mistake" : "review.unclear")} ${interval}`
        : t("review.fine"),
    ),
  ];
}

/** A grade in one line, for a screen on which its card is out of sight. */
function verdict(game, grade) {
  if (!grade.better) return t("review.fine");
  const better = t("review.better", { move: moveName(game, grade.better) });
  return `${t(grade.is_mistake ? "review.mistake" : "review.unclear")} ${better}`;
}

/** Grade a round at a time, and meanwhile show how far the server has got. Returns the summary. */
async function gradeRounds(id, seat, rounds, signal, status, onRound) {
  const bar = el("progress", { "aria-label": t("review.busy") });
  const count = el("p.note", {}, t("review.busy"));
  fill(status, bar, count);
  const poll = async () => {
    const { done, total } = await get(`games/${id}/review/progress`, { seat }, signal).catch(() => ({}));
    if (!total) return;
    bar.value = done / total;
    count.textContent = t("review.progress", { done, total });
  };
  const polling = setInterval(poll, 500);
  try {
    for (let round = 0; ; round++) {
      const graded = await get(`games/${id}/review`, { seat, round }, signal);
      onRound(graded);
      if (round === rounds - 1) return graded.summary;
    }
  } finally {
    clearInterval(polling);
  }
}

class Review {
  constructor(show, seat, signal) {
    const { game } = show;
    Object.assign(this, { game, seat, grades: [], nextSignal: newestOnly(signal) });
    this.viewer = new Viewer(show, seat, (position) => this.#describe(position), signal);
    this.verdict = el("p.verdict");
    this.viewer.element.querySelector(".controls").prepend(this.verdict);
    this.whose = el("p.note");
    this.warning = el("div");
    this.summary = el("div");
    this.strip = el("div.strip");
    this.current = el("div.current");
    this.mistakes = el("div");
    this.watch = el("a.button", { name: "watch" }, t("button.watch"));
    const seats = game.seats.map((_, other) => [other, seatName(game, other)]);
    this.seats = select(t("review.seat"), "seat", seats, seat, (chosen) => this.#changeSeat(Number(chosen)));
    const links = el("div.buttons", {}, this.watch, downloadButton(game));
    const panels = [
      panel("summary", this.seats, this.whose, this.warning, this.summary),
      panel("decisions", this.strip, this.mistakes, this.current),
      el("section.panel", {}, el("p.note", {}, t("review.method")), links),
    ];
    this.element = el("div.screen.review", {}, this.viewer.element, el("aside", {}, panels));
  }

  async grade(signal = this.nextSignal()) {
    const { game, seat, viewer } = this;
    this.grades = [];
    for (const part of [this.strip, this.mistakes]) fill(part);
    fill(this.whose, t("review.whose", { who: seatName(game, seat), stake: stake(game) }));
    viewer.refresh();
    const rounds = viewer.positions.at(-1).round + 1;
    const onRound = (graded) => this.#addRound(graded);
    const figures = await attempt(() => gradeRounds(game.id, seat, rounds, signal, this.summary, onRound));
    if (figures) this.#conclude(figures);
    else if (!signal.aborted) this.#offerRetry();
  }

  #offerRetry() {
    const retry = button(t("button.retry"), () => this.grade(), { name: "retry" });
    fill(this.summary, retry);
  }

  async #changeSeat(seat) {
    const signal = this.nextSignal();
    const show = await attempt(() => get(`games/${this.game.id}/positions`, { seat }, signal));
    if (show) {
      this.seat = seat;
      this.viewer.changeView(show, seat);
      await this.grade(signal);
    } else if (!signal.aborted) {
      this.seats.control.value = this.seat;
      if (this.summary.querySelector("progress")) this.#offerRetry(); // The request ended the grading.
    }
  }

  /** Links are only ever added, so that one which has the focus keeps it. */
  #addRound({ grades, other_rules }) {
    const { game, viewer } = this;
    fill(this.warning, otherRulesNote(other_rules));
    for (const grade of grades) {
      grade.step = viewer.positions.findIndex(({ decision }) => decision === grade.position);
      const [style, sign] = grade.is_mistake ? ["dot.bad", "✗"] : ["dot", ""];
      this.grades.push(grade);
      this.strip.append(this.#link(style, grade, sign, moveName(game, grade.played)));
      if (grade.is_mistake) this.mistakes.append(this.#link("grade.mistake", grade, gradeCard(game, grade)));
    }
    viewer.refresh();
  }

  #conclude(figures) {
    const { viewer, grades } = this;
    const clear = grades.filter((grade) => grade.is_mistake);
    fill(this.summary, ledger(figures, viewer.frames.at(-1).board.winners.length > 0));
    this.mistakes.prepend(el("p.note", {}, t("review.count", { count: clear.length, all: grades.length })));
    // A person who has begun to look through the game is left where they are.
    if (viewer.step === 0 && clear.length) viewer.goTo(clear[0].step);
  }

  #link(style, { step }, content, title) {
    const onclick = () => {
      this.viewer.goTo(step);
      this.viewer.element.scrollIntoView({ block: "nearest" });
    };
    const attributes = {
      type: "button",
      name: style,
      "data-step": step,
      title,
      "aria-label": title,
      onclick,
    };
    return el(`button.${style}`, attributes, content);
  }

  #describe({ step }) {
    const { game, seat } = this;
    const grade = this.grades.find((graded) => graded.step === step);
    this.viewer.table.mark(grade ? gradeMarks(grade) : []);
    fill(this.verdict, grade && verdict(game, grade));
    fill(this.current, grade && !grade.is_mistake && el("div.grade", {}, gradeCard(game, grade)));
    for (const link of this.element.querySelectorAll("[data-step]")) {
      link.setAttribute("aria-current", Number(link.dataset.step) === step);
    }
    this.watch.href = `#/watch/${game.id}/${seat}/own/${step}`;
    history.replaceState(null, "", `#/review/${game.id}/${seat}/${step}`);
  }
}

export async function reviewScreen({ root, signal }, id, seat = 0, step = 0) {
  const review = new Review(await get(`games/${id}/positions`, { seat }, signal), Number(seat), signal);
  fill(root, review.element);
  review.viewer.goTo(step);
  await review.grade();
}

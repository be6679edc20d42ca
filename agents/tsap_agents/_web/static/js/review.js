// The screen that grades a seat's decisions.

import { get } from "./api.js";
import { el, fill, select } from "./dom.js";
import { gradeMarks, signedMoves } from "./moves.js";
import { moveName } from "./narrate.js";
import { panel, recordLink } from "./panels.js";
import { Viewer } from "./viewer.js";
import { percent, seatName, signedPercent, t } from "./words.js";

function ledger({ expected, luck, decisions, result }) {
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
    row("result", result, percent(result, 1)),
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

export async function reviewScreen(root, signal, id, seatText) {
  const seat = Number(seatText);
  const show = await get(`games/${id}/positions`, { seat });
  if (signal.aborted) return;
  const { game, positions } = show;
  const grades = [];
  const [summary, strip, current, mistakes] = [el("div"), el("div.strip"), el("div.current"), el("div")];
  const onArrive = (position) => {
    const grade = grades.find((one) => one.step === position.step);
    viewer.table.mark(grade ? gradeMarks(grade) : []);
    fill(current, grade && !grade.is_mistake && el("div.grade", {}, gradeCard(game, grade)));
    for (const link of root.querySelectorAll("[data-step]")) {
      link.setAttribute("aria-current", Number(link.dataset.step) === position.step);
    }
  };
  const viewer = new Viewer(show, seat, onArrive, signal);
  const link = (style, grade, content, title) => {
    const onclick = () => {
      viewer.goTo(grade.step);
      viewer.element.scrollIntoView({ block: "nearest" });
    };
    return el(
      `button.${style}`,
      { type: "button", "data-step": grade.step, title, "aria-label": title, onclick },
      content,
    );
  };
  const seats = game.seats.map((_, other) => [other, seatName(game, other)]);
  const links = el(
    "div.buttons",
    {},
    el("a.button", { href: `#/watch/${id}` }, t("button.watch")),
    recordLink(game),
  );
  const chooser = select(
    t("review.seat"),
    "seat",
    seats,
    seat,
    (to) => (location.hash = `#/review/${id}/${to}`),
  );
  const panels = [
    panel("summary", chooser, summary),
    panel("decisions", strip, current, mistakes),
    el("section.panel", {}, el("p.note", {}, t("review.method")), links),
  ];
  fill(root, el("div.screen.review", {}, viewer.element, el("aside", {}, panels)));
  viewer.goTo(0);

  // A round at a time, so that a long match shows its progress.
  const rounds = positions.at(-1).round + 1;
  let review;
  for (let round = 0; round < rounds; round++) {
    fill(summary, el("p.note.busy", { role: "status" }, t("review.busy", { round: round + 1, rounds })));
    review = await get(`games/${id}/review`, { seat, round });
    if (signal.aborted) return;
    const stepOf = (grade) => positions.findIndex(({ decision }) => decision === grade.position);
    grades.push(...review.grades.map((grade) => ({ ...grade, step: stepOf(grade) })));
    const dot = (grade) =>
      link(
        grade.is_mistake ? "dot.bad" : "dot",
        grade,
        grade.is_mistake ? "✗" : "",
        moveName(game, grade.played),
      );
    fill(strip, grades.map(dot));
    fill(
      mistakes,
      grades
        .filter((grade) => grade.is_mistake)
        .map((grade) => link("grade.mistake", grade, gradeCard(game, grade))),
    );
  }
  const clear = grades.filter((grade) => grade.is_mistake);
  fill(summary, ledger(review.summary));
  mistakes.prepend(
    el(
      "p.note",
      {},
      t(clear.length ? "review.count" : "review.none", { count: clear.length, all: grades.length }),
    ),
  );
  viewer.goTo(viewer.step || (clear[0]?.step ?? 0));
}

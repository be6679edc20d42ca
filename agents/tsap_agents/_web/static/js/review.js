// The screen that grades a seat's decisions.

import { get } from "./api.js";
import { el, fill, select } from "./dom.js";
import { gradeMarks, signedMoves } from "./moves.js";
import { moveName } from "./narrate.js";
import { panel, recordLink } from "./panels.js";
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

/** Grade a round at a time, and meanwhile show how far the server has got. Returns the summary. */
async function gradeRounds(id, seat, rounds, signal, status, onGrades) {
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
      const { grades, summary } = await get(`games/${id}/review`, { seat, round }, signal);
      onGrades(grades);
      if (round === rounds - 1) return summary;
    }
  } finally {
    clearInterval(polling);
  }
}

export async function reviewScreen({ root, signal }, id, seatText, step = 0) {
  const seat = Number(seatText);
  const show = await get(`games/${id}/positions`, { seat }, signal);
  const { game, positions, frames } = show;
  const watch = el("a.button", { name: "watch" }, t("button.watch"));
  const grades = [];
  const [summary, strip, current, mistakes] = [el("div"), el("div.strip"), el("div.current"), el("div")];
  const onArrive = (position) => {
    const grade = grades.find((one) => one.step === position.step);
    viewer.table.mark(grade ? gradeMarks(grade) : []);
    fill(current, grade && !grade.is_mistake && el("div.grade", {}, gradeCard(game, grade)));
    for (const link of root.querySelectorAll("[data-step]")) {
      link.setAttribute("aria-current", Number(link.dataset.step) === position.step);
    }
    watch.href = `#/watch/${id}/${seat}/own/${position.step}`;
    history.replaceState(null, "", `#/review/${id}/${seat}/${position.step}`);
  };
  const viewer = new Viewer(show, seat, onArrive, signal);
  const link = (style, grade, content, title) => {
    const onclick = () => {
      viewer.goTo(grade.step);
      viewer.element.scrollIntoView({ block: "nearest" });
    };
    return el(
      `button.${style}`,
      { type: "button", name: style, "data-step": grade.step, title, "aria-label": title, onclick },
      content,
    );
  };
  const seats = game.seats.map((_, other) => [other, seatName(game, other)]);
  const links = el("div.buttons", {}, watch, recordLink(game));
  const whose = el("p.note", {}, t("review.whose", { who: seatName(game, seat), stake: stake(game) }));
  const chooser = select(
    t("review.seat"),
    "seat",
    seats,
    seat,
    (to) => (location.hash = `#/review/${id}/${to}`),
  );
  const panels = [
    panel("summary", chooser, whose, summary),
    panel("decisions", strip, current, mistakes),
    el("section.panel", {}, el("p.note", {}, t("review.method")), links),
  ];
  fill(root, el("div.screen.review", {}, viewer.element, el("aside", {}, panels)));
  viewer.goTo(Number(step) || 0);

  // Links are only ever added, so that one which has the focus keeps it.
  const add = (found) => {
    const grade = { ...found, step: positions.findIndex(({ decision }) => decision === found.position) };
    const [style, sign] = grade.is_mistake ? ["dot.bad", "✗"] : ["dot", ""];
    grades.push(grade);
    strip.append(link(style, grade, sign, moveName(game, grade.played)));
    if (grade.is_mistake) mistakes.append(link("grade.mistake", grade, gradeCard(game, grade)));
  };
  const rounds = positions.at(-1).round + 1;
  const figures = await gradeRounds(id, seat, rounds, signal, summary, (found) => found.forEach(add));
  const clear = grades.filter((grade) => grade.is_mistake);
  fill(summary, ledger(figures, frames.at(-1).board.winners.length > 0));
  mistakes.prepend(
    el(
      "p.note",
      {},
      t(clear.length ? "review.count" : "review.none", { count: clear.length, all: grades.length }),
    ),
  );
  viewer.goTo(viewer.step || (clear[0]?.step ?? 0));
}

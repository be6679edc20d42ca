// The screen on which one watches agents think.

import { get } from "./api.js";
import { Chart } from "./chart.js";
import { el, fill, select } from "./dom.js";
import { probabilityMarks } from "./moves.js";
import { lastRound, logLines } from "./narrate.js";
import { paceChooser } from "./pace.js";
import { likelyMoves, otherRulesNote, panel, recordLink } from "./panels.js";
import { ScoreSheet } from "./sheet.js";
import { placeOf } from "./table.js";
import { Viewer } from "./viewer.js";
import { agentName, percent, seatName, stake, t } from "./words.js";

const SIGNS = { remembered: "●", forgotten: "?" };

function memoryMarks(thoughts) {
  return Object.entries(SIGNS).flatMap(([kind, sign]) =>
    thoughts[kind].map((place) => [placeOf(...place), kind, sign, t(`watch.${kind}`)]),
  );
}

function thinking(game, { mover, action, thoughts }) {
  if (mover === null) return el("p.note", {}, t("watch.nobody"));
  const who = seatName(game, mover);
  if (!thoughts) return el("p.note", {}, t("watch.private", { who }));
  const legend = Object.entries(SIGNS).map(([kind, sign]) =>
    el("span", {}, el(`span.mark.${kind}`, {}, sign), ` ${t(`watch.${kind}`)}: ${thoughts[kind].length}`),
  );
  const chance = t("watch.chance", { stake: stake(game), chance: percent(thoughts.chance) });
  const agent = agentName(thoughts.moves_by);
  return [
    el("p.mover", { "data-seat": mover }, who),
    el("p.chance", {}, `${chance} (${t("watch.by", { agent: agentName(thoughts.chance_by) })})`),
    el("p.note", {}, t(thoughts.adviser ? "watch.borrowed" : "watch.moves", { agent })),
    likelyMoves(game, thoughts.moves, action),
    el("p.legend", {}, legend),
  ];
}

/** `view` is a seat or "referee"; `adviser` is "own" or the number of an agent on offer. */
export async function watchScreen({ root, signal, offer }, id, view = "referee", adviser = "own", step = 0) {
  const query = { ...(view !== "referee" && { seat: view }), ...(adviser !== "own" && { adviser }) };
  const show = await get(`games/${id}/positions`, query, signal);
  const { game, positions } = show;
  const seat = view === "referee" ? (game.you ?? 0) : Number(view);
  const [mind, sheet, log] = [el("div"), new ScoreSheet(game), el("ol.lines")];
  const charts = ["chance", "call"].map((measure) => new Chart(game, measure, (to) => viewer.goTo(to)));
  const review = el("a.button", { name: "review" }, t("button.review"));
  const address = (changes) => {
    const parts = { view, adviser, step: viewer.step, ...changes };
    return `#/watch/${id}/${parts.view}/${parts.adviser}/${parts.step}`;
  };
  const onArrive = (position) => {
    const { thoughts } = position;
    viewer.table.mark(thoughts ? [...probabilityMarks(thoughts.moves), ...memoryMarks(thoughts)] : []);
    const round = positions.filter((other) => other.round === position.round);
    fill(mind, thinking(game, position));
    for (const chart of charts) chart.show(round, position.step);
    sheet.show(viewer.past);
    review.href = `#/review/${id}/${seat}/${position.step}`;
    fill(log, logLines(game, lastRound(viewer.past)));
    history.replaceState(null, "", address({}));
  };
  const viewer = new Viewer(show, seat, onArrive, signal);
  const views = [
    ["referee", t("watch.referee")],
    ...game.seats.map((_, other) => [other, seatName(game, other)]),
  ];
  const thinkers = offer.agents
    .filter((agent) => agent.thinks)
    .map((agent) => [agent.id, agentName(agent.name)]);
  const options = el(
    "section.panel.options",
    {},
    select(t("watch.view"), "view", views, view, (to) => (location.hash = address({ view: to }))),
    select(
      t("watch.adviser"),
      "adviser",
      [["own", t("watch.own")], ...thinkers],
      adviser,
      (to) => (location.hash = address({ adviser: to })),
    ),
    paceChooser(["slow", "normal", "fast"]),
  );
  const links = el("div.buttons", {}, review, recordLink(game));
  const figures = charts.map((chart) => chart.element);
  const panels = [
    options,
    panel("mind", mind, figures),
    panel("sheet", sheet.element, links, otherRulesNote(show.other_rules)),
    panel("log", log),
  ];
  fill(root, el("div.screen.watch", {}, viewer.element, el("aside", {}, panels)));
  viewer.goTo(Number(step) || 0);
}

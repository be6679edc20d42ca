// The screen on which one watches agents think.

import { get } from "./api.js";
import { chart } from "./chart.js";
import { el, fill, select } from "./dom.js";
import { probabilityMarks } from "./moves.js";
import { lastRound, logLines } from "./narrate.js";
import { likelyMoves, otherRulesNote, panel, recordLink, scoreSheet } from "./panels.js";
import { placeOf } from "./table.js";
import { Viewer } from "./viewer.js";
import { agentName, percent, seatName, t } from "./words.js";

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
  return [
    el(
      "p.mover",
      { "data-seat": mover },
      el("b", {}, who),
      t("watch.chance", { chance: percent(thoughts.chance) }),
    ),
    likelyMoves(game, thoughts.moves, action),
    el("p.legend", {}, legend),
    thoughts.adviser && el("p.note", {}, t("watch.borrowed", { agent: agentName(thoughts.adviser) })),
  ];
}

/** `view` is a seat or "referee"; `adviser` is "own" or the number of an agent on offer. */
export async function watchScreen(root, signal, id, view = "referee", adviser = "own", step = 0) {
  const query = { ...(view !== "referee" && { seat: view }), ...(adviser !== "own" && { adviser }) };
  const [show, offer] = await Promise.all([get(`games/${id}/positions`, query), get("offer")]);
  if (signal.aborted) return;
  const { game, positions } = show;
  const [mind, charts, sheet, log] = [el("div"), el("div"), el("div"), el("ol.lines")];
  const address = (changes) => {
    const parts = { view, adviser, step: viewer.step, ...changes };
    return `#/watch/${id}/${parts.view}/${parts.adviser}/${parts.step}`;
  };
  const onArrive = (position) => {
    const { thoughts } = position;
    viewer.table.mark(thoughts ? [...probabilityMarks(thoughts.moves), ...memoryMarks(thoughts)] : []);
    const round = positions.filter((other) => other.round === position.round);
    fill(mind, thinking(game, position));
    fill(
      charts,
      ["chance", "call"].map((measure) => chart(measure, round, position.step, (to) => viewer.goTo(to))),
    );
    fill(sheet, scoreSheet(game, viewer.past));
    fill(log, logLines(game, lastRound(viewer.past)));
    history.replaceState(null, "", address({}));
  };
  const seat = view === "referee" ? (game.you ?? 0) : Number(view);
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
  );
  const links = el(
    "div.buttons",
    {},
    el("a.button", { href: `#/review/${id}/${seat}` }, t("button.review")),
    recordLink(game),
  );
  const key = el(
    "p.key",
    {},
    game.seats.map((_, other) => el("span", { "data-seat": other }, seatName(game, other))),
  );
  const panels = [
    options,
    panel("mind", mind, charts, key),
    panel("sheet", sheet, links, otherRulesNote(show.other_rules)),
    panel("log", log),
  ];
  fill(root, el("div.screen.watch", {}, viewer.element, el("aside", {}, panels)));
  viewer.goTo(Number(step) || 0);
}

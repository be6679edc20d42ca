// The screen on which one watches agents think.

import { get, newestOnly } from "./api.js";
import { Chart } from "./chart.js";
import { el, fill, select } from "./dom.js";
import { attempt } from "./failures.js";
import { probabilityMarks } from "./moves.js";
import { lastRound, logLines } from "./narrate.js";
import { paceChooser } from "./pace.js";
import { downloadButton, likelyMoves, otherRulesNote, panel } from "./panels.js";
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

function whyNobodyMoves({ scores, winners }) {
  if (winners.length) return t("watch.over");
  return t(scores ? "watch.showdown" : "watch.givenUp");
}

function thinking(game, { mover, action, thoughts }, board) {
  if (mover === null) return el("p.note", {}, whyNobodyMoves(board));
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
function fetchPositions(id, { view, adviser }, signal) {
  const query = { ...(view !== "referee" && { seat: view }), ...(adviser !== "own" && { adviser }) };
  return get(`games/${id}/positions`, query, signal);
}

class Watch {
  constructor({ signal, offer }, show, { view, adviser }) {
    const { game, advisers } = show;
    // The server lets the first adviser, the champion, stand in for one that does not fit this game.
    const fits = adviser === "own" || advisers.includes(Number(adviser));
    this.game = game;
    this.shown = { view, adviser: fits ? adviser : advisers[0] };
    this.nextSignal = newestOnly(signal);
    this.viewer = new Viewer(show, this.#seat, (position) => this.#describe(position), signal);
    this.charts = ["chance", "call"].map((measure) => new Chart(game, measure, (to) => this.viewer.goTo(to)));
    this.mind = el("div");
    this.warning = el("div", {}, otherRulesNote(show.other_rules));
    this.sheet = new ScoreSheet(game);
    this.log = el("ol.lines");
    this.review = el("a.button", { name: "review" }, t("button.review"));
    const seats = game.seats.map((_, seat) => [seat, seatName(game, seat)]);
    const agents = advisers.map((number) => [number, agentName(offer.agents[number].name)]);
    const list = (name, options) =>
      select(t(`watch.${name}`), name, options, this.shown[name], () => this.#changeView());
    this.views = list("view", [["referee", t("watch.referee")], ...seats]);
    this.advisers = list("adviser", [["own", t("watch.own")], ...agents]);
    const figures = this.charts.map((chart) => chart.element);
    const panels = [
      el("section.panel.options", {}, this.views, paceChooser(["slow", "normal", "fast"]), this.advisers),
      panel("mind", this.warning, this.mind, figures),
      panel("sheet", this.sheet.element, el("div.buttons", {}, this.review, downloadButton(game))),
      panel("log", this.log),
    ];
    this.element = el("div.screen.watch", {}, this.viewer.element, el("aside", {}, panels));
  }

  /** The seat that is drawn nearest. */
  get #seat() {
    return this.shown.view === "referee" ? (this.game.you ?? 0) : Number(this.shown.view);
  }

  async #changeView() {
    const chosen = { view: this.views.control.value, adviser: this.advisers.control.value };
    const signal = this.nextSignal();
    const show = await attempt(() => fetchPositions(this.game.id, chosen, signal));
    if (show) {
      this.shown = chosen;
      fill(this.warning, otherRulesNote(show.other_rules));
      this.viewer.changeView(show, this.#seat);
    } else if (!signal.aborted) {
      this.views.control.value = this.shown.view;
      this.advisers.control.value = this.shown.adviser;
    }
  }

  #describe(position) {
    const { game, viewer, shown } = this;
    const { thoughts, step } = position;
    const { past } = viewer;
    viewer.table.mark(thoughts ? [...probabilityMarks(thoughts.moves), ...memoryMarks(thoughts)] : []);
    fill(this.mind, thinking(game, position, past.at(-1).board));
    const round = viewer.positions.filter((other) => other.round === position.round);
    for (const chart of this.charts) chart.show(round, step);
    this.sheet.show(past);
    fill(this.log, logLines(game, lastRound(past)));
    this.review.href = `#/review/${game.id}/${this.#seat}/${step}`;
    history.replaceState(null, "", `#/watch/${game.id}/${shown.view}/${shown.adviser}/${step}`);
  }
}

export async function watchScreen(page, id, view = "referee", adviser = "own", step = 0) {
  const watch = new Watch(page, await fetchPositions(id, { view, adviser }, page.signal), { view, adviser });
  fill(page.root, watch.element);
  watch.viewer.goTo(step);
}

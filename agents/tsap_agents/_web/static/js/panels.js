// Panels that several screens share.

import { el, fill } from "./dom.js";
import { moveName } from "./narrate.js";
import { agentName, percent, t } from "./words.js";

export const panel = (name, ...children) =>
  el(`section.panel.${name}`, {}, el("h2", {}, t(`panel.${name}`)), children);

/** The likeliest moves as bars, and the one with the action `played` in any case. */
export function likelyMoves(game, moves, played = null) {
  const ranked = moves.toSorted((one, other) => other.probability - one.probability);
  const shown = ranked.filter(
    (move, rank) => (rank < 3 && move.probability >= 0.005) || move.action === played,
  );
  const bar = (move) =>
    el(
      move.action === played ? "li.played" : "li",
      { "--share": move.probability },
      el("span", {}, moveName(game, move)),
      el("b", {}, percent(move.probability)),
    );
  return el("ol.bars", {}, shown.map(bar));
}

export function otherRulesNote(agents) {
  const names = agents.map(agentName).join(", ");
  return agents.length > 0 && el("p.note.warning", {}, t("otherRules", { names }));
}

export const recordLink = (game) =>
  el("a.button", { href: `api/games/${game.id}/record`, download: true }, t("button.download"));

/** Show an error in the screen's own place for errors, where it covers nothing. */
export function toast(error) {
  const note = el("p.toast", { role: "alert", onclick: () => note.remove() }, error.message);
  const place = document.querySelector(".errors");
  if (place) fill(place, note);
  setTimeout(() => note.remove(), 9000);
}

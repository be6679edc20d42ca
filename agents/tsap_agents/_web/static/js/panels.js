// Panels that several screens share.

import { getFile } from "./api.js";
import { button, el } from "./dom.js";
import { attempt } from "./failures.js";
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

/** A warning about these agents, if there are any. */
export function otherRulesNote(agents) {
  const names = agents.map(agentName).join(", ");
  return agents.length > 0 && el("p.note.warning", {}, t("otherRules", { names }));
}

export function save(blob, fileName) {
  el("a", { href: URL.createObjectURL(blob), download: fileName }).click();
}

async function download(game) {
  save(await getFile(`games/${game.id}/record`), "tsap-game.json");
}

export const downloadButton = (game) =>
  button(t("button.download"), () => attempt(() => download(game)), { name: "download" });

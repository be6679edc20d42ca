// Panels that several screens share.

import { paw } from "./art.js";
import { el } from "./dom.js";
import { moveName } from "./narrate.js";
import { agentName, percent, seatName, t } from "./words.js";

export const panel = (name, ...children) =>
  el(`section.panel.${name}`, {}, el("h2", {}, t(`panel.${name}`)), children);

export function goal({ rules, is_match }) {
  if (rules.target_points) return t("goal.points", { count: rules.target_points });
  if (rules.target_wins) return t("goal.wins", { count: rules.target_wins });
  return is_match ? t("goal.rounds", { count: rules.rounds }) : t("goal.round");
}

/** The score sheet as it stands after these frames. */
export function scoreSheet(game, frames) {
  const rounds = frames.filter(({ event }) => event.kind === "score").map(({ board }) => board);
  const row = (label, cell) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, label),
      game.seats.map((_, seat) => cell(seat)),
    );
  const score = (board) => (seat) =>
    el(
      "td",
      {},
      el(board.round_winners.includes(seat) ? "mark" : "span", {}, board.scores[seat]),
      board.caller === seat && el("sup", { title: t("call") }, paw()),
    );
  const sum = (name) => row(t(`sheet.${name}`), (seat) => el("td", {}, rounds.at(-1)?.[name][seat] ?? 0));
  const sheet = el(
    "table",
    { "data-players": game.seats.length },
    el(
      "thead",
      {},
      row("", (seat) => el("th", { scope: "col", "data-seat": seat }, seatName(game, seat))),
    ),
    el(
      "tbody",
      {},
      rounds.map((board) => row(board.round + 1, score(board))),
    ),
    el("tfoot", {}, sum("totals"), game.rules.target_wins && sum("wins")),
  );
  const houseRules = Object.entries({ wrong_call_penalty: 0, earliest_call: 1 })
    .filter(([name, usual]) => game.rules[name] !== usual)
    .map(([name]) => el("p.note", {}, t(`house.${name}`, { value: game.rules[name] })));
  return [el("p.note", {}, goal(game)), houseRules, el("div.scroll", { tabindex: 0 }, sheet)];
}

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

export function toast(error) {
  const note = el("p.toast", { role: "alert", onclick: () => note.remove() }, error.message);
  document.querySelector(".toast")?.remove();
  document.body.append(note);
  setTimeout(() => note.remove(), 9000);
}

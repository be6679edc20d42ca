// The rules in a minute's reading. They are only told here: the server applies them.

import { cardArt } from "./art.js";
import { openDialog } from "./dialogs.js";
import { button, el } from "./dom.js";
import { t } from "./words.js";

const SECTIONS = {
  goal: [0, 9],
  deal: [3, null, null, 7],
  turn: [null, 4],
  swap: [10],
  peek: [11],
  two: [12],
  call: [1, 0, 2, 1],
};

const USUAL = { open_cards: false, wrong_call_penalty: 0, earliest_call: 1, max_turns: 50, deck: null };
let inForce = USUAL;
let keysInForce = "play";

/** Each screen says which rules it is about, and whose keys it has: "play", "watch" or "advice". */
export function setRules(rules, keys = "play") {
  inForce = rules;
  keysInForce = keys;
}

/** A sentence for each rule that is not the usual one. */
export const houseRules = (rules) =>
  Object.keys(USUAL)
    .filter((name) => rules[name] !== USUAL[name])
    .map((name) => t(`house.${name}`, { value: [rules[name]].flat().join(", ") }));

/** What the game is played to: its kind, and the count of points, wins or rounds. */
export function lengthOf({ target_points, target_wins, rounds }) {
  if (target_points) return { kind: "points", count: target_points };
  if (target_wins) return { kind: "wins", count: target_wins };
  return rounds > 1 ? { kind: "rounds", count: rounds } : { kind: "round", count: 1 };
}

export function goal(rules) {
  const { kind, count } = lengthOf(rules);
  return t(`goal.${kind}`, { count });
}

function matchRules(rules) {
  const { kind, count } = lengthOf(rules);
  if (kind === "round") return [];
  const sentences = [t(`match.${kind}`, { count })];
  if (kind !== "rounds" && rules.rounds) sentences.push(t("match.limit", { count: rules.rounds }));
  return sentences;
}

function section([name, cards]) {
  const key = `rules.${name === "deal" && inForce.open_cards ? "deal.open" : name}`;
  const count = inForce.wrong_call_penalty;
  const wrongCall = name === "call" && ` ${t(count ? "rules.wrong" : "rules.wrong.free", { count })}`;
  const pictures = cards.map((card) => el("span.card", {}, cardArt(card)));
  const words = el("p", {}, el("b", {}, t(`${key}.title`)), " ", t(key), wrongCall);
  return el("li", {}, el("span.cards", {}, pictures), words);
}

export function showRules() {
  const house = [...matchRules(inForce), ...houseRules(inForce)];
  const close = button(t("button.close"), () => dialog.close(), { "data-main": true });
  const dialog = openDialog(
    "rules",
    t("rules.title"),
    el("header", {}, el("h2", {}, t("rules.title")), close),
    house.length > 0 && el("p.house", {}, el("b", {}, t("rules.house")), " ", house.join(" ")),
    el("ul", {}, Object.entries(SECTIONS).map(section)),
    el("p.note.keys", {}, t(`keys.${keysInForce}`)),
  );
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
}

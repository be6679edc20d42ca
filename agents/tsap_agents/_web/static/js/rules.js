// The rules in a minute's reading. They are only told here: the server applies them.

import { cardArt } from "./art.js";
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

const USUAL = {
  open_cards: false,
  rounds: null,
  target_points: null,
  target_wins: null,
  wrong_call_penalty: 0,
  earliest_call: 1,
  max_turns: 50,
  deck: null,
};
let inForce = USUAL;

/** Each screen says which rules it is about. */
export function setRules(rules) {
  inForce = rules;
}

/** A sentence for each rule that is not the usual one. */
export const houseRules = (rules, except = []) =>
  Object.keys(USUAL)
    .filter((name) => rules[name] !== USUAL[name] && !except.includes(name))
    .map((name) => t(`house.${name}`, { value: [rules[name]].flat().join(", ") }));

export function goal(rules) {
  if (rules.target_points) return t("goal.points", { count: rules.target_points });
  if (rules.target_wins) return t("goal.wins", { count: rules.target_wins });
  return rules.rounds > 1 ? t("goal.rounds", { count: rules.rounds }) : t("goal.round");
}

export function showRules() {
  const house = houseRules(inForce);
  const key = (name) => `rules.${name === "deal" && inForce.open_cards ? "deal.open" : name}`;
  const section = ([name, cards]) =>
    el(
      "li",
      {},
      el(
        "span.cards",
        {},
        cards.map((card) => el("span.card", {}, cardArt(card))),
      ),
      el("p", {}, el("b", {}, t(`${key(name)}.title`)), " ", t(key(name))),
    );
  const dialog = el(
    "dialog.rules",
    {
      "aria-label": t("rules.title"),
      onclose: () => dialog.remove(),
      onclick: ({ target }) => target === dialog && dialog.close(),
    },
    el(
      "div",
      {},
      el(
        "header",
        {},
        el("h2", {}, t("rules.title")),
        button(t("button.close"), () => dialog.close(), { "data-main": true }),
      ),
      house.length > 0 && el("p.house", {}, el("b", {}, t("rules.house")), " ", house.join(" ")),
      el("ul", {}, Object.entries(SECTIONS).map(section)),
      el("p.note.keys", {}, t("rules.keys")),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

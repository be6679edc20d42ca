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

export function showRules() {
  const section = ([name, cards]) =>
    el(
      "li",
      {},
      el(
        "span.cards",
        {},
        cards.map((card) => el("span.card", {}, cardArt(card))),
      ),
      el("p", {}, el("b", {}, t(`rules.${name}.title`)), " ", t(`rules.${name}`)),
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
      el("ul", {}, Object.entries(SECTIONS).map(section)),
      el("p.note.keys", {}, t("rules.keys")),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

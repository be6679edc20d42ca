// The buttons that answer a question on the advice screen.

import { cardArt } from "./art.js";
import { button, el } from "./dom.js";
import { cardName } from "./words.js";

const CARD_CODES = 13;

/** Every card and slot keeps its place. An impossible one is dimmed, and a tap on it gets the reason. */
export function answerButtons({ kind, answers, game }, onAnswer) {
  const choice = (text, value, content) =>
    button(content, () => onAnswer(text), {
      "data-answer": value,
      "data-impossible": !answers.some((answer) => answer.value === value),
    });
  if (kind === "slot") {
    return Array.from({ length: game.slots }, (_, slot) => choice(`${slot + 1}`, slot, slot + 1));
  }
  if (kind === "card") {
    const face = (card) => [el("span.card", {}, cardArt(card)), el("span.unseen", {}, cardName(card))];
    return Array.from({ length: CARD_CODES }, (_, card) => choice(cardName(card), card, face(card)));
  }
  return answers.map(({ text, value, label }) => choice(text, value, label));
}

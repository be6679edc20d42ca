// The page's language.

import en from "./en.js";
import ru from "./ru.js";
import { recall, remember } from "./store.js";

const PHRASES = { en, ru };
const preferred = [
  new URLSearchParams(location.search).get("lang"),
  recall("language"),
  navigator.language.slice(0, 2),
];
let current = preferred.find((code) => Object.hasOwn(PHRASES, code)) ?? "en";

export const language = () => current;

export function setLanguage(code) {
  current = code;
  remember("language", code);
  history.replaceState(null, "", location.pathname + location.hash);
}

export const has = (key) => Object.hasOwn(PHRASES[current], key);

export const t = (key, values = {}) => PHRASES[current][key].replace(/\{(\w+)\}/g, (_, name) => values[name]);

export const cardName = (card) => (has(`card.${card}`) ? t(`card.${card}`) : `${card}`);

/** A shipped agent's name is translated; a run's is its owner's text. */
export const agentName = (agent) => (has(`agent.${agent}`) ? t(`agent.${agent}`) : agent);

export const seatName = (game, seat) => game.seats[seat].name[current];

export const percent = (share, digits = 0) =>
  `${(100 * share).toLocaleString(current, { minimumFractionDigits: digits, maximumFractionDigits: digits })}%`;

export const signedPercent = (share) => (share < 0 ? "−" : "+") + percent(Math.abs(share), 1);

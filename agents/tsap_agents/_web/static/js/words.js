// The page's language.

import { recall, remember } from "./store.js";

const LANGUAGES = ["en", "ru"];
const PHRASES = await (await fetch("static/phrases.json")).json();
const preferred = [
  new URLSearchParams(location.search).get("lang"),
  recall("language"),
  navigator.language.slice(0, 2),
];
let current = preferred.find((code) => LANGUAGES.includes(code)) ?? "en";

export const language = () => current;

export function setLanguage(code) {
  current = code;
  remember("language", code);
  history.replaceState(null, "", location.pathname + location.hash);
}

export const has = (key) => Object.hasOwn(PHRASES, key);

const PLURALS = { en: ["one", "other"], ru: ["one", "few", "many"] };

/** A number chooses among plural forms, and `you` between the forms for others and for the person. */
function formFor(value) {
  if (typeof value !== "number") return value ? 1 : 0;
  return PLURALS[current].indexOf(new Intl.PluralRules(current).select(value));
}

/** A phrase with its blanks filled, as tsap_env/_support/phrases.toml describes them. */
export const t = (key, values = {}) =>
  PHRASES[key][LANGUAGES.indexOf(current)].replace(/\{(\w+)(?::(.*?))?\}/g, (_, name, forms) =>
    forms ? forms.split("|")[formFor(values[name])] : values[name],
  );

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export const cardName = (card) => (has(`card.${card}`) ? t(`card.${card}`) : `${card}`);

/** A shipped agent's name is translated; a run's is its owner's text. */
export const agentName = (agent) => (has(`agent.${agent}`) ? t(`agent.${agent}`) : agent);

export const seatName = (game, seat) => game.seats[seat].name[current];

/** What a chance of winning is of. */
export const stake = (game) => t(game.is_match ? "stake.match" : "stake.round");

export const percent = (share, digits = 0) =>
  `${(100 * share).toLocaleString(current, { minimumFractionDigits: digits, maximumFractionDigits: digits })}%`;

export const signedPercent = (share) => (share < 0 ? "−" : "+") + percent(Math.abs(share), 1);

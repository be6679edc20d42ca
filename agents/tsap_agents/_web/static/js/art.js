// Cards and portraits. The higher a number, the fatter and crosser its cat.

import { COATS, INK, fish, head, outlined, pawPrint, sittingCat } from "./cats.js";
import { cardName, language } from "./words.js";

const NUMBERS = [
  ["#a6e3c4", COATS.snow, "happy"],
  ["#b4e4ea", COATS.cream, "wide"],
  ["#bcd9f7", COATS.ginger, "wide"],
  ["#d3ecaa", COATS.smoke, "happy"],
  ["#f2eea2", COATS.calico, "calm"],
  ["#ffe29a", COATS.tabby, "asleep"],
  ["#ffcf96", COATS.siamese, "calm"],
  ["#ffb995", COATS.tuxedo, "smug"],
  ["#fba39a", COATS.blue, "smug"],
  ["#ef8795", COATS.red, "grumpy"],
];
const PORTRAITS = [COATS.ginger, COATS.smoke, COATS.calico, COATS.tuxedo, COATS.siamese, COATS.tabby];

const at = (x, y, scale, shape, angle = 0) =>
  `<g transform="translate(${x} ${y}) rotate(${angle}) scale(${scale})">${shape}</g>`;
const arrow = outlined("M-13-3H3v-6l12 9-12 9V3h-16z", "#ffd166");

const SPECIALS = [
  () => `${at(32, 60, 0.8, head(COATS.ginger, "wide"), -8)}${at(68, 110, 0.8, head(COATS.smoke, "smug"), 8)}
    ${at(72, 66, 1, arrow, 65)}${at(28, 103, 1, arrow, 245)}`,
  () => `${at(50, 80, 1.25, head(COATS.cream, "wide"))}
    ${outlined("M17 92h66v36H17z", "#d9a066")}${outlined("M17 92l-8 14h33l8-14 8 14h33l-8-14z", "#eebd87")}
    ${[29, 71].map((x) => outlined(`M${x - 6} 93a6 6 0 0 1 12 0q0 5-6 5t-6-5z`, COATS.cream.fur)).join("")}`,
  () => `${at(50, 53, 1.1, fish("#8fd3f4"), -8)}${at(50, 79, 1.1, fish("#ffb3a0"), 172)}
    ${at(50, 116, 0.85, head(COATS.calico, "happy"))}`,
];

const blank = (fill) => `<rect width="100" height="140" rx="10" fill="#fffaf0"/>
  <rect x="5" y="5" width="90" height="130" rx="6.5" fill="${fill}"/>`;

function numberFace(number) {
  const [colour, coat, mood] = NUMBERS[number];
  return `${blank(colour)}<circle cx="50" cy="90" r="39" fill="#fff" opacity=".35"/>
    ${at(50 - number / 4, 129, 1 - number / 150, sittingCat(coat, mood, number / 9))}
    <text x="11" y="44" font-size="44" font-weight="800" fill="${INK}" stroke="#fffaf0" stroke-width="5"
      stroke-linejoin="round" paint-order="stroke">${number}</text>`;
}

function specialFace(card) {
  const name = cardName(card);
  return `${blank("#cdbcf5")}<path d="M5 33V11.5Q5 5 11.5 5h77Q95 5 95 11.5V33z" fill="#5b43a8"/>
    <text x="50" y="25.5" font-size="${name.length > 6 ? 16.5 : 19}" font-weight="800" fill="#fff"
      text-anchor="middle">${name}</text>${SPECIALS[card - NUMBERS.length]()}`;
}

function back() {
  const corners = [
    [21, 24, -25],
    [79, 24, 25],
    [21, 116, -155],
    [79, 116, 155],
  ];
  return `${blank("#c8484f")}
    <rect x="10" y="10" width="80" height="120" rx="4" fill="none" stroke="#f7c9a0" stroke-dasharray="4 3"/>
    ${corners.map(([x, y, angle]) => at(x, y, 0.36, pawPrint("#e58379"), angle)).join("")}
    <path d="M50 28l36 42-36 42-36-42z" fill="#a9353f"/>
    <circle cx="50" cy="70" r="23" fill="#fff1dc"/>${at(50, 70, 0.88, pawPrint("#c8484f"))}`;
}

const drawn = new Map();

/** Only our own constant text is ever parsed here. */
function picture(key, viewBox, draw) {
  if (!drawn.has(key)) {
    const text = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="${viewBox}" aria-hidden="true">${draw()}</svg>`;
    drawn.set(key, new DOMParser().parseFromString(text, "image/svg+xml").documentElement);
  }
  return document.importNode(drawn.get(key), true);
}

/** The face of a card, or its back for null. */
export function cardArt(card) {
  const face = () => (card < NUMBERS.length ? numberFace(card) : specialFace(card));
  return picture(`${language()} ${card}`, "0 0 100 140", card === null ? back : face);
}

export function portrait(cat, mood = "calm") {
  return picture(`cat ${cat} ${mood}`, "-29 -31 58 58", () => head(PORTRAITS[cat], mood));
}

export const paw = () => picture("paw", "-24 -24 48 48", () => pawPrint("currentColor"));

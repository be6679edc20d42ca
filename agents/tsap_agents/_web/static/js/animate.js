// An event as movement on the table, slow enough to follow a card. The caller paints the new board afterwards.

import { cardArt } from "./art.js";
import { el } from "./dom.js";
import { paced, pause } from "./pace.js";
import { placeOf } from "./table.js";
import { t } from "./words.js";

export const still = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
const EASE = "cubic-bezier(.45, .05, .25, 1)";

// A hidden tab may never finish an animation, so the clock decides.
function run(element, keyframes, duration, delay = 0) {
  const timing = { duration: paced(duration), delay: paced(delay), easing: EASE, fill: "both" };
  const animation = element.animate(keyframes, timing);
  return pause(duration + delay).then(() => animation.cancel());
}

/** Carry a card between two places, along an arc, and leave it there. */
async function fly(table, from, to, card, { duration = 520, delay = 0, arc = -18, leaves } = {}) {
  const origin = table.element.getBoundingClientRect();
  const [start, end] = [from, to].map((name) => table.places.get(name).getBoundingClientRect());
  const pose = (x, y, width, angle) => ({
    transform: `translate(${x - origin.x}px, ${y - origin.y}px) rotate(${angle}deg) scale(${width / end.width})`,
  });
  const middle = pose(
    (start.x + end.x) / 2 + arc,
    (start.y + end.y) / 2 + arc,
    0.58 * (start.width + end.width),
    arc / 3,
  );
  const flier = el("span.card.flier", { "--width": `${end.width}px` }, cardArt(card));
  table.element.append(flier);
  if (from !== "deck") table.put(from, leaves);
  await run(
    flier,
    [pose(start.x, start.y, start.width, 0), middle, pose(end.x, end.y, end.width, 0)],
    duration,
    delay,
  );
  table.put(to, card);
  flier.remove();
}

/** Turn the card in a place over, to show `card`. */
export async function flip(table, name, card) {
  if (table.faceAt(name) === card) return;
  const element = table.places.get(name).firstChild;
  if (!still()) await run(element, [{ scale: "1 1" }, { scale: "0 1.08" }], 140);
  table.put(name, card);
  if (!still()) await run(element, [{ scale: "0 1.08" }, { scale: "1 1" }], 140);
}

const lift = (table, name) =>
  run(
    table.places.get(name),
    { translate: ["0 0", "0 -16%", "0 -16%", "0 0"], rotate: ["0deg", "-7deg", "-7deg", "0deg"] },
    1100,
  );

const everySlot = (board, act) =>
  Promise.all(
    board.cards.flatMap((hand, seat) => hand.map((card, slot) => act(placeOf(seat, slot), card, seat, slot))),
  );

async function replace(table, from, event, leaves) {
  const place = placeOf(event.seat, event.slot);
  await Promise.all([
    fly(table, from, place, event.card, { duration: 700, leaves }),
    fly(table, place, "discards", event.discarded, { duration: 700, arc: 18 }),
  ]);
  await pause(event.card === null ? 100 : 500);
}

const discardHeld = (table, event) =>
  fly(table, "held", "discards", event.discarded ?? event.card, { duration: 380 });

const MOVEMENTS = {
  async deal(table, event, board) {
    for (const name of table.places.keys()) table.put(name, name === "deck" ? null : undefined);
    const delay = (seat, slot) => (600 * (seat + slot / table.game.slots)) / board.cards.length;
    await everySlot(board, (name, _, seat, slot) =>
      fly(table, "deck", name, null, { duration: 380, delay: delay(seat, slot) }),
    );
    await fly(table, "deck", "discards", board.discards.at(-1), { duration: 380 });
  },
  async draw(table, event) {
    await fly(table, "deck", "held", null, { duration: 380 });
    await flip(table, "held", event.card);
    if (event.discarded !== null) await pause(600).then(() => discardHeld(table, event));
  },
  take: (table, event, board) => replace(table, "discards", event, board.discards.at(-2)),
  keep: (table, event) => replace(table, "held", event),
  discard: discardHeld,
  async peek(table, event) {
    const place = placeOf(event.seat, event.slot);
    await discardHeld(table, event);
    await Promise.all([lift(table, place), event.card !== null && flip(table, place, event.card)]);
  },
  async swap(table, event) {
    const places = [placeOf(event.seat, event.slot), placeOf(event.other_seat, event.other_slot)];
    const faces = places.map((name) => table.faceAt(name));
    await discardHeld(table, event);
    await Promise.all(places.map((name) => lift(table, name)));
    await Promise.all(
      places.map((name, i) =>
        fly(table, name, places[1 - i], faces[i], { duration: 1200, arc: i ? 34 : -34 }),
      ),
    );
  },
  async call(table) {
    const claws = [0, 1, 2].map((claw) => el("i", { "--claw": claw }));
    const shout = el("div.shout", { "aria-hidden": "true" }, claws, el("b", {}, t("call")));
    table.element.append(shout);
    await run(shout, { opacity: [0, 1, 1, 1, 1, 0], scale: [0.7, 1.03, 1, 1, 1, 1] }, 1700);
    shout.remove();
  },
  reshuffle: (table, event, board) => fly(table, "discards", "deck", null, { leaves: board.discards.at(-1) }),
  async show(table, event, board) {
    await everySlot(board, (name, card, seat, slot) =>
      pause(170 * seat + 70 * slot).then(() => flip(table, name, card)),
    );
    await pause(700);
  },
  async replace(table, event) {
    await lift(table, placeOf(event.seat, event.slot));
    await replace(table, "deck", event);
  },
};

export async function animate(table, { event, board }) {
  if (!still()) await MOVEMENTS[event.kind]?.(table, event, board);
}

// Which places a legal move from the server touches, and marks for those places.

import { placeOf } from "./table.js";
import { percent } from "./words.js";

/** The places to tap for a move, in order. None for a move that has only a button. */
export function tapsOf(move) {
  const own = placeOf(move.seat, move.slot);
  const taps = {
    draw: ["deck"],
    take: ["discards", own],
    keep: [own],
    discard: ["discards"],
    peek: [own],
    swap: [own, placeOf(move.other_seat, move.other_slot)],
  };
  return taps[move.kind] ?? [];
}

/** On each place, the summed probability of the moves that touch it. */
export function probabilityMarks(moves) {
  const sums = new Map();
  for (const move of moves) {
    for (const place of tapsOf(move)) sums.set(place, (sums.get(place) ?? 0) + move.probability);
  }
  const shown = [...sums].filter(([, sum]) => sum >= 0.005);
  return shown.map(([place, sum]) => [place, sum >= 0.5 ? "odds.likely" : "odds", percent(sum)]);
}

/** A grade's moves, each as [move, style, sign]. */
export function signedMoves({ played, better, is_mistake }) {
  const own = is_mistake ? [played, "played", "✗"] : [played, "neutral", "•"];
  return better ? [own, [better, "better", "✓"]] : [own];
}

export const gradeMarks = (grade) =>
  signedMoves(grade).flatMap(([move, style, sign]) => tapsOf(move).map((place) => [place, style, sign]));

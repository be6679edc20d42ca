// Events and moves in words.

import { el } from "./dom.js";
import { capital, cardName, has, seatName, t } from "./words.js";

function values(game, { seat, slot, card, discarded, other_seat, other_slot }) {
  return {
    who: seat == null ? null : seatName(game, seat),
    other: other_seat == null ? null : seatName(game, other_seat),
    slot: slot + 1,
    other_slot: other_slot + 1,
    card: cardName(card),
    old: cardName(discarded),
  };
}

/** The sentence for a frame's event. */
export function tell(game, { event, board }) {
  let kind = event.kind;
  if (kind === "win") return winners(game, board) + wrongCall(game, board);
  if (kind === "draw" && event.discarded !== null) kind = "draw.played";
  else if (kind === "peek" || (kind === "draw" && event.card === null)) kind += ".hidden";
  else if (kind === "swap" && event.other_seat === game.you) kind = "swap.yours";
  const you = event.seat === game.you;
  const blanks = {
    ...values(game, event),
    ...(you && kind === "deal" && { who: t("you") }),
    you,
    round: board.round + 1,
    names: names(game, board.round_winners),
  };
  const sentence = has(`log.${kind}`) ? t(`log.${kind}`, blanks) : `${capital(t(`event.${kind}`, blanks))}.`;
  return kind === "score" ? sentence + wrongCall(game, board) : sentence;
}

/** A seat's score for the round, as the sum of its cards and whatever the server added to that. */
function scoreParts(board, seat) {
  const cards = board.cards[seat].reduce((sum, card) => sum + card);
  return { cards, penalty: board.scores[seat] - cards };
}

export function roundScore(board, seat) {
  const { cards, penalty } = scoreParts(board, seat);
  return penalty ? `${cards} + ${penalty}` : cards;
}

function wrongCall(game, board) {
  const parts = board.caller === null ? {} : scoreParts(board, board.caller);
  return parts.penalty ? ` ${t("log.penalty", { who: seatName(game, board.caller), ...parts })}` : "";
}

const names = (game, seats) => seats.map((seat) => seatName(game, seat)).join(", ");

export function winners(game, board) {
  if (board.winners.length > 1) return t("result.shared", { names: names(game, board.winners) });
  return board.winners[0] === game.you
    ? t("result.you")
    : t("result.other", { who: names(game, board.winners) });
}

/** A legal move, as one would advise it. */
export function moveName(game, move) {
  return t(
    `move.${move.kind}${move.other_seat === game.you && game.you !== null ? ".yours" : ""}`,
    values(game, move),
  );
}

/** The frames of the round that `frames` ends in. */
export const lastRound = (frames) =>
  frames.slice(
    Math.max(
      0,
      frames.findLastIndex(({ event }) => event.kind === "deal"),
    ),
  );

export function logLines(game, frames) {
  const text = (frame) => (frame.event.kind === "win" ? winners(game, frame.board) : tell(game, frame));
  const line = (frame) => el("li", { "data-seat": frame.event.seat }, text(frame));
  return frames
    .filter(({ event }) => event.kind !== "end")
    .map(line)
    .reverse();
}

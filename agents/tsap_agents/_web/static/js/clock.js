// Where a game stands in time: its round, its turn, and whether anybody may call yet.

import { lengthOf } from "./rules.js";
import { t } from "./words.js";

// The limit on turns is shown once it is this near.
const NEAR_TURNS = 10;

/** Such as "Round 2 of 3 · Turn 7, calls from turn 16". */
export function clockText({ rules, is_match }, board) {
  const { earliest_call, max_turns } = rules;
  const { kind, count } = lengthOf(rules);
  const turn = board.turn + 1;
  const isRunning = board.caller === null && board.scores === null;
  const showsLimit = isRunning && max_turns - turn < NEAR_TURNS;
  let text = t(showsLimit ? "clock.turn.of" : "clock.turn", { turn, max_turns });
  if (isRunning && earliest_call > 1) {
    text += `, ${t(turn < earliest_call ? "clock.calls.later" : "clock.calls.open", { earliest_call })}`;
  }
  return is_match ? `${t(`clock.${kind}`, { round: board.round + 1, count })} · ${text}` : text;
}

/** What the person must not miss in this turn, if anything. A rival may be the first who can call. */
export function turnNotice({ earliest_call, max_turns }, board) {
  const turn = board.turn + 1;
  if (board.caller !== null) return t("ask.last");
  const notices = [];
  if (turn === max_turns) notices.push(t("ask.last"));
  if (turn + 1 === earliest_call) notices.push(t("ask.calls.soon"));
  if (turn === earliest_call && turn > 1) notices.push(t("ask.calls.open"));
  return notices.join(" ");
}

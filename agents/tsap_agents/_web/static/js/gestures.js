// One gesture makes at most one choice, though a new choice may appear under the finger.

import { sleep } from "./pace.js";

const SAME_SPOT_PIXELS = 16;

/** Waits for as long as the second half of a double tap may take. */
export const gestureEnds = () => sleep(500);

/** A mouse counts its clicks. A touch screen may not, so there a quick tap on the same spot is the sign. */
export function ignoreDoubleTaps(...elements) {
  let recent = null;
  const isRepeat = ({ detail, x, y }) =>
    detail > 1 || (recent !== null && Math.hypot(x - recent.x, y - recent.y) < SAME_SPOT_PIXELS);
  const listener = async (event) => {
    if (event.detail === 0) return; // This click came from the keyboard.
    if (isRepeat(event)) return event.stopPropagation();
    recent = event;
    await gestureEnds();
    if (recent === event) recent = null;
  };
  for (const element of elements) element.addEventListener("click", listener, true);
}

// Windows that stand in front of the screen.

import { button, el } from "./dom.js";
import { gestureEnds } from "./gestures.js";

export function openDialog(style, label, ...children) {
  const attributes = { "aria-label": label, onclose: () => dialog.remove() };
  const dialog = el(`dialog.${style}`, attributes, el("div", {}, children));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Ask before a game is lost. The safe answer has the focus, so neither Enter nor a double tap says yes. */
export function confirmed(question, yes, no) {
  const keep = button(no, () => dialog.close(), { name: "no", "data-main": true });
  const lose = button(yes, () => dialog.close("yes"), { name: "yes", disabled: true });
  const dialog = openDialog("question", question, el("p", {}, question), el("div.buttons", {}, keep, lose));
  gestureEnds().then(() => (lose.disabled = false));
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}

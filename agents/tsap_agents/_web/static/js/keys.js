// Shortcuts. They work wherever the focus is, and under any keyboard layout.

/** A text field keeps every key, and a button or a link keeps Enter. */
function isForTheTarget({ target, key }) {
  return target.matches("textarea, input[type=text]") || (key === "Enter" && target.matches("button, a"));
}

/** Left alone, a list would jump to the option that begins with a typed letter. */
const isTypedIntoList = ({ target, key }) => target.matches("select") && /^\S$/.test(key);

/** Call `keys[event.code]` until `signal` aborts. Only the arrows repeat when they are held. */
export function onKeys(keys, signal) {
  const listener = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (isForTheTarget(event) || document.querySelector("dialog[open]")) return;
    // The number pad gives its digits where they mean something, and else its arrows, Home and End.
    const act = keys[event.code.replace("Numpad", "Digit")] ?? keys[event.key];
    if (act || isTypedIntoList(event)) event.preventDefault();
    if (act && (!event.repeat || event.key.startsWith("Arrow"))) act();
  };
  document.addEventListener("keydown", listener, { signal });
}

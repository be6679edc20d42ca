// Telling the person why something failed. Each screen has a `div.errors`, where the reason covers nothing.

import { Refusal } from "./api.js";
import { el, fill } from "./dom.js";
import { t } from "./words.js";

/** The person has moved on, and nobody waits for the answer. */
export const isAbandoned = (error) => error.name === "AbortError";

export function reasonOf(error) {
  if (error instanceof Refusal) return error.message;
  console.error(error);
  return `${t("failure.page")}: ${error.message}.`;
}

/** The result of `work`, or null if it failed. The reason then stays until a tap on it, or the next attempt. */
export async function attempt(work) {
  const place = fill(document.querySelector(".errors"));
  try {
    return await work();
  } catch (error) {
    if (isAbandoned(error)) return null;
    fill(place, el("p.toast", { role: "alert", onclick: () => fill(place) }, reasonOf(error)));
    place.scrollIntoView({ block: "nearest" });
    return null;
  }
}

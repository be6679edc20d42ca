// Requests to the server, which alone knows the rules.

import { has, language, t } from "./words.js";

/** A failure whose message tells the person why, in their language. */
export class Refusal extends Error {}

let unanswered = 0;

function noteWaiting(change) {
  unanswered += change;
  document.body.classList.toggle("waiting", unanswered > 0);
}

function explain({ code, error, ru }) {
  if (has(`error.${code}`)) return t(`error.${code}`);
  const failure = t(has(`failure.${code}`) ? `failure.${code}` : "failure.other");
  const reason = language() === "ru" ? ru : error;
  return `${failure}: ${reason}${/[.?]$/.test(reason) ? "" : "."}`;
}

/** `read` turns a good response into the result. */
async function request(path, options, read = (response) => response.json()) {
  noteWaiting(+1);
  try {
    const response = await fetch(`api/${path}`, options);
    if (!response.ok) throw new Refusal(explain(await response.json()));
    return await read(response);
  } catch (error) {
    throw error instanceof Refusal || options.signal?.aborted ? error : new Refusal(t("error.offline"));
  } finally {
    noteWaiting(-1);
  }
}

/** When `signal` aborts, the connection closes, and the server stops a review that it was making. */
export const get = (path, query = {}, signal = null) =>
  request(`${path}?${new URLSearchParams(query)}`, { signal });

export const getFile = (path) => request(path, {}, (response) => response.blob());

/** `body` is a file, which goes as it is, or an object. */
export const post = (path, body = {}, signal = null) =>
  request(path, {
    signal,
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: body instanceof Blob ? body : JSON.stringify(body),
  });

/** A source of signals for requests of which only the newest matters. Each signal aborts the one before. */
export function newestOnly(screenSignal) {
  let newest = new AbortController();
  screenSignal.addEventListener("abort", () => newest.abort());
  return () => {
    newest.abort();
    newest = new AbortController();
    return newest.signal;
  };
}

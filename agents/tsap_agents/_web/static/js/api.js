// Requests to the server, which alone knows the rules.

import { has, language, t } from "./words.js";

export class Refusal extends Error {}

async function request(path, options) {
  let response, answer;
  try {
    response = await fetch(`api/${path}`, options);
    answer = await response.json();
  } catch {
    throw new Refusal(t("error.offline"));
  }
  if (response.ok) return answer;
  if (has(`error.${answer.code}`)) throw new Refusal(t(`error.${answer.code}`));
  const failure = t(has(`failure.${answer.code}`) ? `failure.${answer.code}` : "failure.other");
  const reason = language() === "en" ? answer.error : answer[language()];
  throw new Refusal(reason ? `${failure}: ${reason}.` : `${failure}.`);
}

/** When `signal` aborts, the connection closes, and the server stops a review that it was making. */
export const get = (path, query = {}, signal = null) =>
  request(`${path}?${new URLSearchParams(query)}`, { signal });

/** `body` is a file, which goes as it is, or an object. */
export const post = (path, body = {}) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: body instanceof Blob ? body : JSON.stringify(body),
  });

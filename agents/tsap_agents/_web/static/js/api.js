// Requests to the server, which alone knows the rules.

import { has, t } from "./words.js";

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
  const key = `error.${answer.code}`;
  throw new Refusal(has(key) ? t(key, { detail: answer.error }) : answer.error);
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);

/** `body` is a file, which goes as it is, or an object. */
export const post = (path, body = {}) =>
  request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: body instanceof Blob ? body : JSON.stringify(body),
  });

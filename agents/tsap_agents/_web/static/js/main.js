// The page's frame, and the choice of a screen by the address.

import { Refusal } from "./api.js";
import { portrait } from "./art.js";
import { el, fill } from "./dom.js";
import { playScreen } from "./play.js";
import { reviewScreen } from "./review.js";
import { showRules } from "./rules.js";
import { setupScreen } from "./setup.js";
import { watchScreen } from "./watch.js";
import { language, setLanguage, t } from "./words.js";

const SCREENS = new Map([
  ["play", playScreen],
  ["watch", watchScreen],
  ["review", reviewScreen],
]);
const root = document.querySelector("main");
let leaving = new AbortController();

function drawFrame(mode) {
  document.documentElement.lang = language();
  document.title = t("title");
  const other = language() === "en" ? "ru" : "en";
  const tab = (name, href) => el("a", { href, "aria-current": name === mode && "page" }, t(`nav.${name}`));
  fill(
    document.querySelector("body > header"),
    el("a.brand", { href: "#/", "aria-label": t("title") }, portrait(0, "happy"), el("span", {}, t("title"))),
    el(
      "nav",
      {},
      tab("play", "#/"),
      tab("watch", "#/watch"),
      el("button", { type: "button", name: "rules", onclick: showRules }, t("nav.rules")),
      el(
        "button",
        { type: "button", name: "language", lang: other, onclick: () => route(setLanguage(other)) },
        t("nav.language"),
      ),
    ),
  );
}

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [name, ...parts] = location.hash.slice(2).split("/");
  drawFrame(name || "play");
  fill(root, el("p.notice.busy", { role: "status" }, t("loading")));
  try {
    if (SCREENS.has(name) && parts[0]) await SCREENS.get(name)(root, signal, ...parts);
    else await setupScreen(root, signal, name === "watch" ? "watch" : "play");
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (signal.aborted) return;
    const home = el("a.button", { href: "#/play", "data-main": true }, t("button.again"));
    fill(root, el("div.notice", { role: "alert" }, portrait(1, "grumpy"), el("p", {}, error.message), home));
  }
}

addEventListener("hashchange", route);
route();

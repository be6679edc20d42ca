// The page's frame, and the choice of a screen by the address.

import { Refusal, get } from "./api.js";
import { portrait } from "./art.js";
import { el, fill } from "./dom.js";
import { playScreen } from "./play.js";
import { reviewScreen } from "./review.js";
import { setRules, showRules } from "./rules.js";
import { setupScreen } from "./setup.js";
import { recall } from "./store.js";
import { watchScreen } from "./watch.js";
import { language, setLanguage, t } from "./words.js";

const SCREENS = new Map([
  ["play", playScreen],
  ["watch", watchScreen],
  ["review", reviewScreen],
]);
const root = document.querySelector("main");
// By screen, where the focus and the scroll were when the person left it.
const bookmarks = new Map();
let leaving = new AbortController();

/** `waiting` is the id of the person's game, if they have left it for this screen. */
function drawFrame(mode, waiting = null) {
  document.documentElement.lang = language();
  document.title = t("title");
  const other = language() === "en" ? "ru" : "en";
  const tab = (name, href) => el("a", { href, "aria-current": name === mode && "page" }, t(`nav.${name}`));
  fill(
    document.querySelector("body > header"),
    el("a.brand", { href: "#/", "aria-label": t("title") }, portrait(0, "happy"), el("span", {}, t("title"))),
    waiting && el("a.button.resume", { href: `#/play/${waiting}` }, el("span", {}, t("setup.resume"))),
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

function leaveBookmark(screen) {
  const focused = document.activeElement;
  const keys = ["name", "data-step", "data-measure"].filter((key) => focused.hasAttribute(key));
  const focus = keys.map((key) => `[${key}="${focused.getAttribute(key)}"]`).join("");
  bookmarks.set(screen, { focus, top: scrollY });
}

function returnTo({ focus, top }) {
  if (document.activeElement !== document.body || scrollY) return; // They have moved on while it loaded.
  scrollTo(0, top);
  if (focus) document.querySelector(focus)?.focus({ preventScroll: true });
}

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [name, id, ...parts] = location.hash.slice(2).split("/");
  const screen = `${name}/${id}`;
  signal.addEventListener("abort", () => leaveBookmark(screen));
  drawFrame(name || "play");
  fill(root, el("p.notice.busy", { role: "status" }, t("loading")));
  try {
    const game = recall("progress")?.id ?? "";
    const offer = await get("offer", { game }, signal);
    if (offer.is_open && screen !== `play/${game}`) drawFrame(name || "play", game);
    setRules(offer.rules);
    if (SCREENS.has(name) && id) await SCREENS.get(name)({ root, signal, offer }, id, ...parts);
    else setupScreen(root, offer, name === "watch" ? "watch" : "play");
    if (bookmarks.has(screen)) returnTo(bookmarks.get(screen));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (signal.aborted) return;
    const home = el("a.button", { href: "#/play", "data-main": true }, t("button.again"));
    fill(root, el("div.notice", { role: "alert" }, portrait(1, "grumpy"), el("p", {}, error.message), home));
  }
}

history.scrollRestoration = "manual";
// A held Enter would press each button that gets the focus.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
addEventListener("hashchange", route);
route();

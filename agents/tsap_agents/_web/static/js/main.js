// The choice of a screen by the address, which is #/name/part/part.

import { adviceScreen } from "./advice.js";
import { get } from "./api.js";
import { portrait } from "./art.js";
import { el, fill } from "./dom.js";
import { isAbandoned, reasonOf } from "./failures.js";
import { Header } from "./header.js";
import { playScreen } from "./play.js";
import { reviewScreen } from "./review.js";
import { setRules } from "./rules.js";
import { setupScreen } from "./setup.js";
import { recall } from "./store.js";
import { watchScreen } from "./watch.js";
import { t } from "./words.js";

// A screen gets `{root, signal, offer}` and the address's parts. It fills `root`, and stops when `signal` aborts.
const SCREENS = {
  play: (page, id) => (id ? playScreen(page, id) : setupScreen(page, "play")),
  watch: (page, id, ...parts) => (id ? watchScreen(page, id, ...parts) : setupScreen(page, "watch")),
  review: reviewScreen,
  advice: (page, isNew) => (isNew ? setupScreen(page, "advice") : adviceScreen(page)),
};
const TABS = { play: "#/", watch: "#/watch", advice: "#/advice" };

const header = new Header(TABS, route);
const root = document.querySelector("main");
// By screen, where the focus and the scroll were when the person left it.
const bookmarks = new Map();
let leaving = new AbortController();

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

function showFailure(error) {
  const home = el("a.button", { href: "#/play", "data-main": true }, t("button.again"));
  fill(root, el("div.notice", { role: "alert" }, portrait(1, "grumpy"), el("p", {}, reasonOf(error)), home));
}

async function route() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [asked, ...rest] = location.hash.slice(2).split("/");
  const [name, ...parts] = Object.hasOwn(SCREENS, asked) ? [asked, ...rest] : ["play"];
  const screen = `${name}/${parts[0]}`;
  signal.addEventListener("abort", () => leaveBookmark(screen));
  document.querySelector("dialog")?.remove();
  header.show(name);
  fill(root, el("p.notice.busy", { role: "status" }, t("loading")));
  try {
    const game = recall("progress")?.id ?? "";
    const offer = await get("offer", { game }, signal);
    header.leadBackTo(offer.is_open && screen !== `play/${game}` ? game : null);
    setRules(offer.rules);
    await SCREENS[name]({ root, signal, offer }, ...parts);
    if (bookmarks.has(screen)) returnTo(bookmarks.get(screen));
  } catch (error) {
    if (!isAbandoned(error)) showFailure(error);
  }
}

history.scrollRestoration = "manual";
// A held Enter would press each button that gets the focus.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
addEventListener("hashchange", route);
route();

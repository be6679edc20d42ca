// The page's header. It is made once and then updated, so that its links keep the focus.

import { portrait } from "./art.js";
import { el, fill } from "./dom.js";
import { showRules } from "./rules.js";
import { language, setLanguage, t } from "./words.js";

const otherLanguage = () => (language() === "en" ? "ru" : "en");

export class Header {
  /** `addresses` has the address of each tab by its name. */
  constructor(addresses, onLanguage) {
    const switchLanguage = () => {
      setLanguage(otherLanguage());
      onLanguage();
    };
    this.brand = el("a.brand", { href: "#/" });
    this.resume = el("a.button.resume", { hidden: true });
    this.tabs = Object.entries(addresses).map(([name, href]) => [name, el("a", { href })]);
    this.rules = el("button", { type: "button", name: "rules", onclick: showRules });
    this.language = el("button", { type: "button", name: "language", onclick: switchLanguage });
    const links = this.tabs.map(([, link]) => link);
    const nav = el("nav", {}, links, this.rules, this.language);
    fill(document.querySelector("body > header"), this.brand, this.resume, nav);
  }

  show(currentTab) {
    document.documentElement.lang = language();
    document.title = t("title");
    this.brand.setAttribute("aria-label", t("title"));
    fill(this.brand, portrait(0, "happy"), el("span", {}, t("title")));
    fill(this.resume, el("span", {}, t("setup.resume")));
    for (const [name, link] of this.tabs) {
      fill(link, t(`nav.${name}`)).setAttribute("aria-current", name === currentTab && "page");
    }
    fill(this.rules, t("nav.rules"));
    fill(this.language, t("nav.language")).lang = otherLanguage();
  }

  /** `id` is that of the game which the person has left for this screen, or null. */
  leadBackTo(id) {
    this.resume.hidden = id === null;
    this.resume.href = `#/play/${id}`;
  }
}

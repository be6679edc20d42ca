// How fast moves are shown. It is the person's choice, whatever the system says about motion.

import { select } from "./dom.js";
import { recall, remember } from "./store.js";
import { t } from "./words.js";

// What each pace multiplies times by. At "step" the play screen also waits for a tap after each rival's move.
const PACES = { slow: 1.8, normal: 1, fast: 0.45, step: 1 };

export const pace = () => recall("pace", "normal");

export const paced = (milliseconds) => milliseconds * (PACES[pace()] ?? 1);

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const pause = (milliseconds) => sleep(paced(milliseconds));

export function paceChooser(names = Object.keys(PACES)) {
  const options = names.map((name) => [name, t(`pace.${name}`)]);
  const chosen = names.includes(pace()) ? pace() : "normal";
  return select(t("pace"), "pace", options, chosen, (name) => remember("pace", name));
}

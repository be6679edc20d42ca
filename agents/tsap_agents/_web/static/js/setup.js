// The first screens: choosing the table for a game to play or to watch.

import { post } from "./api.js";
import { cardArt, portrait } from "./art.js";
import { button, el, fill, select, toggle } from "./dom.js";
import { toast } from "./panels.js";
import { goal, setRules, showRules } from "./rules.js";
import { recall, remember } from "./store.js";
import { agentName, language, t } from "./words.js";

const LENGTHS = [
  {},
  { rounds: 3 },
  { rounds: 5 },
  { target_points: 50 },
  { target_points: 100 },
  { target_wins: 2 },
  { target_wins: 3 },
];
const EARLIEST_CALLS = [1, 3, 6, 16];
const DEFAULTS = { players: 2, agents: [], length: 0, call: 1, open: false, seat: 0, memory: "perfect" };

function hero(mode) {
  const fan = [0, 2, 11, 7, 9].map((card, place) => el("span.card", { "--place": place - 2 }, cardArt(card)));
  return el(
    "section.hero",
    {},
    el("div.fan", {}, fan),
    el("h1", {}, t("title")),
    el("p", {}, t(`setup.${mode}.lead`)),
    button(t("rules.title"), showRules),
  );
}

function playerCount(offer, chosen, onchange) {
  const choice = (count) =>
    el(
      "label",
      {},
      el("input", {
        type: "radio",
        name: "players",
        value: count,
        checked: count === chosen,
        onchange: () => onchange(count),
      }),
      el("span", {}, count),
    );
  return el("fieldset.counts", {}, el("legend", {}, t("setup.players")), offer.players.map(choice));
}

function recordOpener(offer) {
  const onchange = async () => {
    const [file] = input.files;
    const opened =
      file.size > offer.max_record_bytes
        ? toast(new Error(t("error.too_large")))
        : await post("records", file).catch(toast);
    input.value = "";
    if (opened) location.hash = `#/watch/${opened.id}`;
  };
  const input = el("input.unseen", {
    type: "file",
    name: "record",
    accept: ".json,application/json",
    onchange,
  });
  return el("label.button", {}, t("setup.record"), input);
}

/** `mode` is "play" or "watch". */
export function setupScreen(root, offer, mode) {
  const choices = { ...DEFAULTS, ...recall(`setup.${mode}`) };
  const rules = () => ({ ...LENGTHS[choices.length], open_cards: choices.open, earliest_call: choices.call });
  const choose = (changes) => {
    remember(`setup.${mode}`, Object.assign(choices, changes));
    setRules({ ...offer.rules, ...rules() });
  };
  // Agents are remembered by name: their numbers change with the runs that the server offers.
  const agentAt = (chair) =>
    offer.agents.find(({ name }) => name === choices.agents[chair]) ?? offer.agents[0];
  const chairs = () => Array.from({ length: choices.players - (mode === "play") }, (_, chair) => chair);
  const cats = el("div.cats");
  const showCats = () => {
    const isTrained = ({ name, thinks }) => thinks || name.startsWith("champion");
    const agents = offer.agents.toSorted((one, other) => isTrained(other) - isTrained(one));
    const options = agents.map(({ name }) => [name, agentName(name)]);
    const cat = (chair) => {
      const onchange = (name) => choose({ agents: Object.assign([...choices.agents], { [chair]: name }) });
      const list = select(
        offer.names[chair][language()],
        `agent-${chair}`,
        options,
        agentAt(chair).name,
        onchange,
      );
      return el(
        "div.cat",
        { "data-seat": chair + (mode === "play") },
        el("span.portrait", {}, portrait(chair)),
        list,
      );
    };
    fill(cats, chairs().map(cat));
  };
  // The server's own --earliest-call holds for every table.
  const { earliest_call, max_turns } = offer.rules;
  const turns = earliest_call > 1 ? [earliest_call] : EARLIEST_CALLS.filter((turn) => turn <= max_turns);
  if (!turns.includes(choices.call)) choices.call = turns[0];
  setRules({ ...offer.rules, ...rules() });
  const calls = turns.map((count) => [count, t("setup.call.turn", { count })]);
  const start = el("button.button", { "data-main": true, name: "start" }, t(`setup.${mode}.start`));
  const onsubmit = async (event) => {
    event.preventDefault();
    start.disabled = true;
    const opened = await post("games", {
      agents: chairs().map((chair) => agentAt(chair).id),
      rules: rules(),
      ...(mode === "play" ? { seat: choices.seat ? choices.players - 1 : 0 } : { memory: choices.memory }),
    }).catch(toast);
    if (opened && mode === "play") remember("progress", { id: opened.id, shown: 0 });
    if (opened) location.hash = `#/${mode}/${opened.id}`;
    else start.disabled = false;
  };
  const lengths = LENGTHS.map((length, index) => [index, goal(length)]);
  const order = [
    [0, t("setup.first")],
    [1, t("setup.last")],
  ];
  const memories = offer.memories.map((memory) => [memory, t(`memory.${memory}`)]);
  const form = el(
    "form.panel",
    { onsubmit },
    playerCount(offer, choices.players, (players) => showCats(choose({ players }))),
    cats,
    el(
      "div.pair",
      {},
      select(t("setup.length"), "length", lengths, choices.length, (length) => choose({ length })),
      mode === "play"
        ? select(t("setup.order"), "order", order, choices.seat, (seat) => choose({ seat: Number(seat) }))
        : select(t("setup.memory"), "memory", memories, choices.memory, (memory) => choose({ memory })),
      select(t("setup.call"), "call", calls, choices.call, (call) => choose({ call: Number(call) })),
    ),
    toggle(t("setup.open"), "open", choices.open, (open) => choose({ open })),
    mode === "play" && toggle(t("assist"), "assist", recall("assist", false), (on) => remember("assist", on)),
    el("div.buttons", {}, el("div.errors"), start, mode === "watch" && recordOpener(offer)),
  );
  showCats();
  fill(root, el("div.screen.setup", {}, hero(mode), form));
}

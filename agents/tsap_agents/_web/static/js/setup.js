// The first screens: choosing the table for a game to play, to watch or to get advice on.

import { Refusal, get, post } from "./api.js";
import { cardArt, portrait } from "./art.js";
import { confirmed } from "./dialogs.js";
import { button, el, fill, select, toggle } from "./dom.js";
import { attempt } from "./failures.js";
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
// By their win shares in docs/results.md. Any other agent is one of the user's runs.
const LEVELS = {
  runs: [],
  easiest: ["random"],
  easy: ["hasty", "threshold"],
  medium: ["counter", "search"],
  hard: ["champion", "champion-v1", "champion-v2", "champion-v3", "champion-v4", "recurrent"],
  hardest: ["champion-search"],
};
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

const levelOf = (agent) => Object.keys(LEVELS).find((level) => LEVELS[level].includes(agent)) ?? "runs";

/** The agents in groups, from the easiest to the hardest. The label tells the level of the chosen one. */
function agentChooser(offer, chair, chosen, onchange) {
  const groups = Object.keys(LEVELS).map((level) => {
    const members = offer.agents.filter(({ name }) => levelOf(name) === level);
    return [members.map(({ name }) => [name, agentName(name)]), t(`level.${level}`)];
  });
  const label = el("span");
  const showLevel = (agent) =>
    fill(label, `${offer.names[chair][language()]}: `, t(`level.${levelOf(agent)}`));
  const choose = (agent) => {
    showLevel(agent);
    onchange(agent);
  };
  const options = groups.filter(([members]) => members.length);
  return select(showLevel(chosen), `agent-${chair}`, options, chosen, choose);
}

/** Deal the person a game. One that they have not finished is given up, but only if they agree. */
async function dealToPerson(table) {
  const old = recall("progress")?.id ?? "";
  const { is_open } = await get("offer", { game: old });
  if (is_open && !(await confirmed(t("ask.replace"), t("button.replace"), t("setup.resume")))) return old;
  const { id } = await post("games", table);
  remember("progress", { id, shown: 0 });
  if (is_open) await post(`games/${old}/leave`);
  return id;
}

/** Put a transcript on the advice screen. If another is there, the person must agree to drop it. */
async function takeUp({ transcript }) {
  const mayReplace = () => confirmed(t("ask.forget"), t("button.forget"), t("setup.resume"));
  if (!recall("transcript") || (await mayReplace())) remember("transcript", transcript);
  return "#/advice";
}

// By screen, what to do with a file that the person has chosen. Each returns the address to go to.
const OPENERS = {
  async watch(file) {
    const { id, you } = await post("records", file);
    return `#/watch/${id}/${you ?? "referee"}`;
  },
  advice: async (file) => takeUp(await post("advice/open", file)),
};

function fileOpener(offer, mode) {
  const open = async (file) => {
    if (file.size > offer.max_record_bytes) throw new Refusal(t("error.too_large"));
    location.hash = await OPENERS[mode](file);
  };
  const onchange = async () => {
    await attempt(() => open(input.files[0]));
    input.value = "";
  };
  const accept = mode === "watch" ? ".json,application/json" : ".txt,text/plain";
  const input = el("input.unseen", { type: "file", name: "record", accept, onchange });
  return el("label.button", {}, t(`setup.${mode}.open`), input);
}

/** `mode` is "play", "watch" or "advice". */
export function setupScreen({ root, offer }, mode) {
  const choices = { ...DEFAULTS, ...recall(`setup.${mode}`) };
  const rules = () => ({ ...LENGTHS[choices.length], open_cards: choices.open, earliest_call: choices.call });
  const choose = (changes) => {
    remember(`setup.${mode}`, Object.assign(choices, changes));
    setRules({ ...offer.rules, ...rules() }, mode);
  };
  // Agents are remembered by name: their numbers change with the runs that the server offers.
  const agentAt = (chair) =>
    offer.agents.find(({ name }) => name === choices.agents[chair]) ?? offer.agents[0];
  const chairs = () => Array.from({ length: choices.players - (mode === "play") }, (_, chair) => chair);
  const cats = el("div.cats");
  const showCats = () => {
    const cat = (chair) => {
      const onchange = (name) => choose({ agents: Object.assign([...choices.agents], { [chair]: name }) });
      return el(
        "div.cat",
        { "data-seat": chair + (mode === "play") },
        el("span.portrait", {}, portrait(chair)),
        agentChooser(offer, chair, agentAt(chair).name, onchange),
      );
    };
    fill(cats, chairs().map(cat));
  };
  const choosePlayers = (players) => {
    choose({ players });
    showCats();
  };
  // The server's own --earliest-call holds for every table.
  const { earliest_call, max_turns } = offer.rules;
  const turns = earliest_call > 1 ? [earliest_call] : EARLIEST_CALLS.filter((turn) => turn <= max_turns);
  if (!turns.includes(choices.call)) choices.call = turns[0];
  if (!offer.players.includes(choices.players)) choices.players = offer.players[0];
  setRules({ ...offer.rules, ...rules() }, mode);
  const calls = turns.map((count) => [count, t("setup.call.turn", { count })]);
  const start = el("button.button", { "data-main": true, name: "start" }, t(`setup.${mode}.start`));
  const table = () => ({ agents: chairs().map((chair) => agentAt(chair).id), rules: rules() });
  // By screen, how a game starts. Each returns the address to go to.
  const starters = {
    play: async () => `#/play/${await dealToPerson({ ...table(), seat: choices.seat * (choices.players - 1) })}`,
    watch: async () => `#/watch/${(await post("games", { ...table(), memory: choices.memory })).id}`,
    advice: async () => takeUp(await post("advice/new", { players: choices.players, rules: rules() })),
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    if (start.ariaBusy === "true") return;
    start.ariaBusy = "true";
    const address = await attempt(starters[mode]);
    if (address) location.hash = address;
    else start.ariaBusy = "false";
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
    playerCount(offer, choices.players, choosePlayers),
    mode === "advice" ? el("p.note", {}, t("setup.advice.slots")) : cats,
    el(
      "div.pair",
      {},
      select(t("setup.length"), "length", lengths, choices.length, (length) => choose({ length })),
      mode === "play" &&
        select(t("setup.order"), "order", order, choices.seat, (seat) => choose({ seat: Number(seat) })),
      mode === "watch" &&
        select(t("setup.memory"), "memory", memories, choices.memory, (memory) => choose({ memory })),
      select(t("setup.call"), "call", calls, choices.call, (call) => choose({ call: Number(call) })),
    ),
    toggle(t("setup.open"), "open", choices.open, (open) => choose({ open })),
    mode === "play" && toggle(t("assist"), "assist", recall("assist", false), (on) => remember("assist", on)),
    el("div.buttons", {}, el("div.errors"), start, mode in OPENERS && fileOpener(offer, mode)),
  );
  showCats();
  fill(root, el("div.screen.setup", {}, hero(mode), form));
}

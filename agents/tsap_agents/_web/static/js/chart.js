// A chance over the decisions of a round, with a line for each seat, and under it their values.

import { el, fill, svg } from "./dom.js";
import { agentName, percent, seatName, stake, t } from "./words.js";

const [WIDTH, HEIGHT, LEFT, MARGIN] = [320, 84, 36, 7];
const SPAN = WIDTH - LEFT - MARGIN;
// For each field of the positions' thoughts that can be drawn, the field that says whose figure it is.
const SOURCES = { chance: "chance_by", call: "moves_by" };

const y = (share) => HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * share;

export class Chart {
  /** A click calls `onPick` with the nearest step. With the focus here, the viewer's keys move the cursor. */
  constructor(game, measure, onPick) {
    Object.assign(this, { game, measure });
    const title = t(`chart.${measure}`, { stake: stake(game) });
    this.picture = svg("svg", {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": title,
      onclick: (event) => onPick(this.#stepAt(event)),
      onpointermove: (event) => this.#draw(this.#stepAt(event)),
      onpointerleave: () => this.#draw(this.step),
    });
    this.key = el("p.key");
    const parts = [el("figcaption", {}, title), this.picture, this.key];
    this.element = el("figure.chart", { "data-measure": measure, tabindex: 0 }, parts);
  }

  /** `positions` are a round's, and `step` is the one on the table. */
  show(positions, step) {
    const measured = positions.filter(({ thoughts }) => thoughts?.[this.measure] != null);
    Object.assign(this, { measured, step, first: positions[0].step, length: positions.length - 1 });
    this.#draw(step);
  }

  #stepAt({ clientX }) {
    const box = this.picture.getBoundingClientRect();
    const share = (((clientX - box.x) * WIDTH) / box.width - LEFT) / SPAN;
    return this.first + Math.round(this.length * Math.min(1, Math.max(0, share)));
  }

  /** The cursor is at `step`, and the key has each seat's latest value by then. */
  #draw(step) {
    const { game, measure, measured } = this;
    const x = (at) => LEFT + (SPAN * (at - this.first)) / Math.max(1, this.length);
    const grid = [0, 0.5, 1].map((share) => [
      svg("line", { class: "grid", x1: LEFT, x2: WIDTH - MARGIN, y1: y(share), y2: y(share) }),
      svg("text", { x: LEFT - 5, y: y(share) + 3.5 }, percent(share)),
    ]);
    fill(this.picture, grid, svg("line", { class: "cursor", x1: x(step), x2: x(step), y1: 0, y2: HEIGHT }));
    const sourceOf = ({ thoughts }) => t("watch.by", { agent: agentName(thoughts[SOURCES[measure]]) });
    const sources = new Set(measured.map(sourceOf));
    fill(this.key);
    game.seats.forEach((_, seat) => {
      const own = measured.filter(({ mover }) => mover === seat);
      if (!own.length) return;
      const latest = own.findLast((position) => position.step <= step);
      const points = own.map((position) => [x(position.step), y(position.thoughts[measure])]);
      const dots = points.map(([cx, cy], i) => svg("circle", { cx, cy, r: own[i] === latest ? 4 : 1.8 }));
      const line = svg("polyline", { points: points.join(" ") });
      this.picture.append(svg("g", { "data-seat": seat }, line, dots));
      const value = el("b", {}, latest ? percent(latest.thoughts[measure]) : "–");
      const source = sources.size > 1 && ` (${sourceOf(own[0])})`;
      this.key.append(el("span", { "data-seat": seat }, `${seatName(game, seat)} `, value, source));
    });
    if (sources.size === 1) this.key.append(`(${[...sources]})`);
  }
}

// A chance over the decisions of a round, with a line for each seat.

import { el, svg } from "./dom.js";
import { percent, t } from "./words.js";

const [WIDTH, HEIGHT, LEFT, MARGIN] = [320, 84, 36, 7];

/** `measure` names a field of the positions' thoughts. A click calls `onPick` with the nearest step. */
export function chart(measure, positions, step, onPick) {
  const [first, last] = [positions[0].step, positions.at(-1).step];
  const span = WIDTH - LEFT - MARGIN;
  const x = (at) => LEFT + (span * (at - first)) / Math.max(1, last - first);
  const y = (share) => HEIGHT - MARGIN - (HEIGHT - 2 * MARGIN) * share;
  const grid = [0, 0.5, 1].map((share) => [
    svg("line", { class: "grid", x1: LEFT, x2: WIDTH - MARGIN, y1: y(share), y2: y(share) }),
    svg("text", { x: LEFT - 5, y: y(share) + 3.5 }, percent(share)),
  ]);
  const measured = positions.filter(({ thoughts }) => thoughts?.[measure] != null);
  const lines = [...new Set(measured.map(({ mover }) => mover))].map((seat) => {
    const own = measured.filter(({ mover }) => mover === seat);
    const points = own.map((position) => [x(position.step), y(position.thoughts[measure])]);
    const dots = points.map(([cx, cy], i) => svg("circle", { cx, cy, r: own[i].step === step ? 4.5 : 1.8 }));
    return svg("g", { "data-seat": seat }, svg("polyline", { points: points.join(" ") }), dots);
  });
  const onclick = ({ currentTarget, clientX }) => {
    const box = currentTarget.getBoundingClientRect();
    const share = (((clientX - box.x) * WIDTH) / box.width - LEFT) / span;
    onPick(first + Math.round((last - first) * Math.min(1, Math.max(0, share))));
  };
  const cursor = svg("line", { class: "cursor", x1: x(step), x2: x(step), y1: 0, y2: HEIGHT });
  const title = t(`chart.${measure}`);
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title, onclick },
    grid,
    cursor,
    lines,
  );
  return el("figure.chart", { "data-measure": measure }, el("figcaption", {}, title), picture);
}

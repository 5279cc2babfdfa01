// The peak of each kind of register, and occupancy, across the passes.

/** @import { Step } from "./data.js" */
import { element } from "./data.js";

/** The style has a colour for so many kinds. */
const MAX_KINDS = 4;
/** Room for the scales beside the plot, and for the marks of faults above it. */
const [SIDE, TOP, BOTTOM] = [34, 14, 8];

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} className
 * @property {(number | undefined)[]} values
 * @property {number} most The value at the top of the plot.
 */

/**
 * @param {{ chart: HTMLElement, legend: HTMLElement }} parts
 * @param {Step[]} steps
 * @param {number} chosen
 * @param {(step: number) => void} choose
 */
export function drawChart({ chart, legend }, steps, chosen, choose) {
  const all = seriesOf(steps);
  const { width, height } = chart.getBoundingClientRect();
  const stride = Math.max(0, width - 2 * SIDE) / steps.length;
  const x = (/** @type {number} */ step) => SIDE + step * stride;
  const y = (/** @type {number} */ share) => height - BOTTOM - share * (height - TOP - BOTTOM);

  chart.replaceChildren();
  for (const [index, step] of steps.entries()) {
    const column = figure("rect", { x: x(index), width: stride, height });
    column.classList.toggle("chosen", index === chosen);
    const figures = all.map((series) => describe(series, index));
    column.append(figure("title", {}, [step.pass, ...figures].join("\n")));
    column.addEventListener("click", () => {
      choose(index);
    });
    chart.append(column);
    if (step.fault)
      chart.append(figure("circle", { class: step.fault, cx: x(index + 0.5), cy: 5, r: 4 }));
  }
  const waves = all.find((series) => series.name === "occupancy");
  for (const share of [0, 0.5, 1]) {
    const level = y(share);
    chart.append(figure("line", { x1: SIDE, x2: width - SIDE, y1: level, y2: level }));
    const scale = { x: SIDE - 5, y: level, "text-anchor": "end" };
    chart.append(figure("text", scale, String(share * (all[0]?.most ?? 0))));
    if (waves)
      chart.append(figure("text", { x: width - SIDE + 5, y: level }, String(share * waves.most)));
  }
  for (const { className, values, most } of all) {
    const strokes = values.map((value, index) => {
      const pen = values[index - 1] === undefined ? "M" : "L";
      return value === undefined ? "" : `${pen}${x(index)},${y(value / most)}h${stride}`;
    });
    chart.append(figure("path", { class: className, d: strokes.join("") }));
  }
  const present = all.filter((series) => series.values[chosen] !== undefined);
  legend.replaceChildren(
    "Peak registers",
    ...present.map((series) => element("span", series.className, describe(series, chosen))),
  );
}

/**
 * The kinds with the highest peaks share one scale, and occupancy has its own.
 * @param {Step[]} steps
 * @returns {Series[]}
 */
function seriesOf(steps) {
  const highest = (/** @type {(number | undefined)[]} */ values) =>
    values.reduce((/** @type {number} */ most, value) => Math.max(most, value ?? 0), 0);
  const even = (/** @type {number} */ number) => Math.max(2, number + (number % 2));
  const names = new Set(steps.flatMap((step) => Object.keys(step.peaks)));
  const kinds = [...names].map((name) => ({ name, values: steps.map((step) => step.peaks[name]) }));
  kinds.sort((a, b) => highest(b.values) - highest(a.values));
  // With some room above, the highest peak does not hide behind full occupancy.
  const peak = 1.1 * highest(kinds[0]?.values ?? []);
  const unit = peak > 64 ? 32 : 2;
  const most = Math.max(1, Math.ceil(peak / unit)) * unit;
  const series = kinds
    .slice(0, MAX_KINDS)
    .map((kind, index) => ({ ...kind, className: `series-${index}`, most }));
  const values = steps.map((step) => step.occupancy ?? undefined);
  if (values.some((value) => value !== undefined)) {
    series.push({ name: "occupancy", className: "occupancy", values, most: even(highest(values)) });
  }
  return series;
}

/**
 * "VGPR 148 → 152"
 * @param {Series} series
 * @param {number} step
 */
function describe({ name, values }, step) {
  const [was, now = 0] = [values[step - 1], values[step]];
  return was === undefined || was === now ? `${name} ${now}` : `${name} ${was} → ${now}`;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function figure(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.textContent = text;
  return made;
}

import type { Graph } from "../src/cfg/messages";
import { byId, count, element, svg } from "./dom";
import { layOut, type Layout } from "./layout";

/** Live-ins past this many are only counted; the tooltip lists them all. */
const LISTED_LIVE_INS = 8;

type Block = Graph["blocks"][number];

/** The graph as an element: a button for each block, over an SVG of the edges. */
export async function draw({ blocks, edges }: Graph, abort: AbortSignal): Promise<HTMLElement> {
  const peaks = functionPeaks(blocks);
  const buttons = blocks.map((block) => ({ id: block.id, button: blockButton(block, peaks) }));
  const drawing = element("div", "drawing", ...buttons.map(({ button }) => button));

  // The browser sizes the blocks out of sight, and the old drawing stays up meanwhile.
  byId("ruler").append(drawing);
  const boxes = buttons.map(({ id, button }) => ({
    id,
    width: button.offsetWidth,
    height: button.offsetHeight,
  }));
  drawing.remove();

  const layout = await layOut(boxes, edges, abort);
  for (const { id, button } of buttons) {
    const { x, y } = layout.corners.get(id) ?? { x: 0, y: 0 };
    button.style.left = `${x}px`;
    button.style.top = `${y}px`;
  }
  drawing.prepend(arrows(layout));
  return drawing;
}

/** The highest pressure in any block, by kind of register. */
export function functionPeaks(blocks: Block[]): Map<string, number> {
  const peaks = new Map<string, number>();
  for (const { kind, peak } of blocks.flatMap(({ pressure }) => pressure)) {
    peaks.set(kind, Math.max(peak, peaks.get(kind) ?? 0));
  }
  return peaks;
}

function blockButton(block: Block, peaks: Map<string, number>): HTMLElement {
  const { label, instructions, liveIns, pressure, errors, warnings } = block;
  const button = element(
    "button",
    "block",
    element("span", "label", label),
    element("span", "size", count(instructions, "instruction")),
  );
  button.dataset.block = String(block.id);
  const addRow = (name: string, items: HTMLElement[]) => {
    if (items.length === 0) return;
    button.append(element("span", "name", name), element("span", "items", ...items));
  };

  const listed = liveIns.slice(0, LISTED_LIVE_INS);
  if (liveIns.length > listed.length) {
    listed.push(`+${liveIns.length - listed.length} more`);
    button.title = `Live-ins: ${liveIns.join(", ")}`;
  }
  addRow(
    "live-in",
    listed.map((name) => element("span", "live-in", name)),
  );
  addRow(
    "peak",
    pressure.map(({ kind, peak }) =>
      element(
        "span",
        peak === peaks.get(kind) ? "pressure highest" : "pressure",
        `${peak} ${kind}`,
      ),
    ),
  );

  for (const [severity, amount] of [
    ["error", errors],
    ["warning", warnings],
  ] as const) {
    if (amount === 0) continue;
    button.classList.add(`has-${severity}`);
    button.append(element("span", severity, count(amount, severity)));
  }
  return button;
}

function arrows({ width, height, routes }: Layout): SVGElement {
  const head = svg(
    "marker",
    { id: "arrowhead", markerWidth: 6, markerHeight: 6, refX: 5, refY: 3, orient: "auto" },
    svg("path", { d: "M0,0 L6,3 L0,6 Z" }),
  );
  const lines = routes.map((route) =>
    svg("polyline", {
      class: "edge",
      points: route.map(({ x, y }) => `${x},${y}`).join(" "),
      "marker-end": "url(#arrowhead)",
    }),
  );
  return svg("svg", { width, height, "aria-hidden": "true" }, head, ...lines);
}

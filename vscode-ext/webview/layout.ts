import Elk, { type ElkNode, type ElkPoint } from "elkjs/lib/elk-api";
import workerSource from "elkjs/lib/elk-worker.min.js" with { type: "text" };
import type { Graph } from "../src/cfg/messages";

/** A few hundred long edges can take minutes, so a limit on the graph's size is not enough. */
const TIME_LIMIT_SECONDS = 10;

const layoutOptions = {
  "elk.algorithm": "layered",
  "elk.direction": "DOWN",
  // Reverses just the back edges, so the entry is on top and loops point upwards.
  "elk.layered.cycleBreaking.strategy": "DEPTH_FIRST",
  "elk.layered.thoroughness": "2",
  "elk.layered.nodePlacement.bk.fixedAlignment": "BALANCED",
  "elk.layered.spacing.nodeNodeBetweenLayers": "36",
  "elk.layered.spacing.edgeNodeBetweenLayers": "16",
  "elk.spacing.nodeSelfLoop": "18",
  "elk.spacing.edgeNode": "16",
};

export interface Box {
  id: number;
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  /** The top left corner of each block, by id. */
  corners: Map<number, ElkPoint>;
  routes: ElkPoint[][];
}

const workerUrl = URL.createObjectURL(new Blob([workerSource], { type: "text/javascript" }));
let idleWorker: InstanceType<typeof Elk> | undefined;

/** Lays a graph out in a worker, which is ended on `abort` or at the time limit. */
export async function layOut(
  boxes: Box[],
  edges: Graph["edges"],
  abort: AbortSignal,
): Promise<Layout> {
  const elk = idleWorker ?? new Elk({ workerUrl });
  idleWorker = undefined;
  const graph: ElkNode = {
    id: "graph",
    layoutOptions,
    children: boxes.map((box) => ({ ...box, id: String(box.id) })),
    edges: edges.map(({ from, to }, index) => ({
      id: `edge${index}`,
      sources: [String(from)],
      targets: [String(to)],
    })),
  };
  try {
    const result = await Promise.race([elk.layout(graph), interruption(abort)]);
    idleWorker = elk;
    return readLayout(result);
  } catch (error) {
    elk.terminateWorker();
    throw error;
  }
}

function interruption(abort: AbortSignal): Promise<never> {
  return new Promise((_, reject) => {
    const giveUp = () => {
      reject(new Error(`Its layout takes more than ${TIME_LIMIT_SECONDS} seconds.`));
    };
    setTimeout(giveUp, TIME_LIMIT_SECONDS * 1000);
    abort.addEventListener("abort", () => {
      reject(new Error("A newer graph replaced it."));
    });
  });
}

function readLayout({ width = 0, height = 0, children = [], edges = [] }: ElkNode): Layout {
  return {
    width,
    height,
    corners: new Map(children.map(({ id, x = 0, y = 0 }) => [Number(id), { x, y }])),
    routes: edges
      .flatMap(({ sections = [] }) => sections)
      .map(({ startPoint, bendPoints = [], endPoint }) => [startPoint, ...bendPoints, endPoint]),
  };
}

// What the extension and the CFG page send each other.

import type { Block, Cfg } from "../protocol";

/** A graph without its source ranges, so that an edit which only moves text draws nothing anew. */
export interface Graph {
  function: string;
  blocks: Omit<Block, "range">[];
  edges: Cfg["edges"];
}

export type ToPage =
  | { kind: "graph"; graph: Graph; cursorBlock: number | undefined }
  | { kind: "notice"; text: string };

export type FromPage = { kind: "ready" } | { kind: "jump"; block: number };

// The CFG page: draws what the extension sends, and reports clicks on blocks.

import type { FromPage, Graph, ToPage } from "../src/cfg/messages";
import { byId, count } from "./dom";
import { draw, functionPeaks } from "./draw";
import { enableNavigation } from "./viewport";

const vscode = acquireVsCodeApi();
const canvas = byId("canvas");

/** The graph that is drawn or being drawn, as JSON. */
let currentGraph: string | undefined;
let drawing = new AbortController();
let cursorBlock: number | undefined;

window.addEventListener("message", ({ data: message }: MessageEvent<ToPage>) => {
  if (message.kind === "notice") {
    drawing.abort();
    currentGraph = undefined;
    showNotice(message.text);
    return;
  }
  cursorBlock = message.cursorBlock;
  const json = JSON.stringify(message.graph);
  if (json === currentGraph) {
    markCursor();
    return;
  }
  currentGraph = json;
  drawing.abort();
  drawing = new AbortController();
  void showGraph(message.graph, drawing.signal);
});

canvas.addEventListener("click", ({ target }) => {
  const button = target instanceof Element && target.closest<HTMLElement>(".block");
  if (button) send({ kind: "jump", block: Number(button.dataset.block) });
});

enableNavigation(byId("viewport"), canvas);
send({ kind: "ready" });

function send(message: FromPage): void {
  vscode.postMessage(message);
}

async function showGraph(graph: Graph, abort: AbortSignal): Promise<void> {
  // An edited function stays up until its new drawing is ready; another function would mislead.
  if (byId("title").textContent !== graph.function) showNotice(`Drawing ${graph.function}…`);
  try {
    canvas.replaceChildren(await draw(graph, abort));
  } catch (error) {
    if (abort.aborted) return;
    const reason = error instanceof Error ? error.message : String(error);
    showNotice(
      `Cannot draw ${graph.function}. ${reason} "mirverify cfg FILE" writes the graph as DOT.`,
    );
    return;
  }
  const peaks = [...functionPeaks(graph.blocks)].map(([kind, peak]) => `${peak} ${kind}`);
  byId("title").textContent = graph.function;
  byId("summary").textContent =
    count(graph.blocks.length, "block") + (peaks.length > 0 ? ` · peak ${peaks.join(", ")}` : "");
  byId("notice").textContent = "";
  markCursor();
}

function showNotice(text: string): void {
  for (const id of ["title", "summary", "canvas"]) byId(id).replaceChildren();
  byId("notice").textContent = text;
}

function markCursor(): void {
  const before = canvas.querySelector("[aria-current]");
  const now =
    cursorBlock === undefined ? null : canvas.querySelector(`[data-block="${cursorBlock}"]`);
  if (now === before) return;
  before?.removeAttribute("aria-current");
  now?.setAttribute("aria-current", "location");
  now?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

import {
  Disposable,
  languages,
  Range,
  TextEditorRevealType,
  Uri,
  ViewColumn,
  window,
  workspace,
  type TextEditor,
  type WebviewPanel,
} from "vscode";
import { isMir } from "../language";
import type { Cfg } from "../protocol";
import type { Server } from "../server";
import type { FromPage, ToPage } from "./messages";
import { pageHtml } from "./page";

const MAX_BLOCKS = 1000;
const MAX_EDGES = 2000;

/** One keystroke raises several events, and the edit has to reach the server before the request. */
const SETTLE_MS = 50;

/** The "Show CFG" view: the graph of the function that holds the cursor. */
export class CfgPanel implements Disposable {
  private readonly subscriptions: Disposable;
  private panel: WebviewPanel | undefined;
  /** The last MIR editor to have had the focus, which it loses when the graph is clicked. */
  private editor: TextEditor | undefined;
  private shown: { cfg: Cfg; editor: TextEditor } | undefined;
  private timer: NodeJS.Timeout | undefined;
  private latestRequest = 0;

  constructor(
    private readonly server: Server,
    private readonly extensionUri: Uri,
  ) {
    const refreshFor = (...uris: readonly Uri[]) => {
      const followed = this.editor?.document.uri.toString();
      if (uris.some((uri) => uri.toString() === followed)) this.scheduleRefresh();
    };
    this.subscriptions = Disposable.from(
      server.onDidChange(() => {
        this.scheduleRefresh();
      }),
      window.onDidChangeActiveTextEditor((editor) => {
        this.follow(editor);
      }),
      window.onDidChangeTextEditorSelection(() => {
        this.follow(window.activeTextEditor);
      }),
      workspace.onDidChangeTextDocument(({ document }) => {
        refreshFor(document.uri);
      }),
      workspace.onDidCloseTextDocument(({ uri }) => {
        refreshFor(uri);
      }),
      languages.onDidChangeDiagnostics(({ uris }) => {
        refreshFor(...uris);
      }),
    );
  }

  show(): void {
    if (this.panel) this.panel.reveal(undefined, true);
    else this.panel = this.createPanel();
    this.follow(window.activeTextEditor);
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.subscriptions.dispose();
    this.panel?.dispose();
  }

  private createPanel(): WebviewPanel {
    const assets = Uri.joinPath(this.extensionUri, "dist");
    const panel = window.createWebviewPanel(
      "mirverify.cfg",
      "CFG",
      { viewColumn: ViewColumn.Beside, preserveFocus: true },
      { enableScripts: true, enableForms: false, localResourceRoots: [assets] },
    );
    panel.onDidDispose(() => (this.panel = undefined));
    panel.webview.onDidReceiveMessage(async (message: FromPage) => {
      // The page loads afresh, and says "ready", each time that its tab comes back into view.
      if (message.kind === "ready") this.scheduleRefresh();
      else await this.jumpTo(message.block);
    });
    panel.webview.html = pageHtml(panel.webview, assets);
    return panel;
  }

  private follow(editor: TextEditor | undefined): void {
    if (!editor || !isMir(editor.document)) return;
    this.editor = editor;
    this.scheduleRefresh();
  }

  private scheduleRefresh(): void {
    clearTimeout(this.timer);
    if (this.panel?.visible) this.timer = setTimeout(() => void this.refresh(), SETTLE_MS);
  }

  private async refresh(): Promise<void> {
    const { editor } = this;
    if (!editor || editor.document.isClosed) {
      this.post(notice("Open a .mir file to see its graphs."));
      return;
    }
    const request = ++this.latestRequest;
    const cursor = editor.selection.active;
    try {
      const cfg = await this.server.cfg(editor.document, cursor);
      if (request !== this.latestRequest) return;
      this.shown = cfg ? { cfg, editor } : undefined;
      this.post(present(cfg, cursor.line));
    } catch (error) {
      if (request === this.latestRequest)
        this.post(notice(error instanceof Error ? error.message : String(error)));
    }
  }

  private post(message: ToPage): void {
    void this.panel?.webview.postMessage(message);
  }

  private async jumpTo(blockId: number): Promise<void> {
    const block = this.shown?.cfg.blocks.find(({ id }) => id === blockId);
    if (!this.shown || !block) return;
    const { document, viewColumn } = this.shown.editor;
    const { line, character } = block.range.start;
    const selection = new Range(line, character, line, character);
    const editor = await window.showTextDocument(document, {
      viewColumn: viewColumn ?? ViewColumn.One,
      selection,
    });
    editor.revealRange(selection, TextEditorRevealType.InCenterIfOutsideViewport);
  }
}

function present(cfg: Cfg | null, cursorLine: number): ToPage {
  if (!cfg) return notice("Put the cursor in a function to see its graph.");
  const { blocks, edges } = cfg;
  if (blocks.length === 0) return notice(`${cfg.function} has no blocks.`);
  if (blocks.length > MAX_BLOCKS || edges.length > MAX_EDGES) {
    return notice(
      `${cfg.function} has ${blocks.length} blocks and ${edges.length} edges, and this view draws at most ` +
        `${MAX_BLOCKS} blocks and ${MAX_EDGES} edges. "mirverify cfg FILE" writes the graph as DOT.`,
    );
  }
  return {
    kind: "graph",
    graph: {
      function: cfg.function,
      blocks: blocks.map((block) => ({ ...block, range: undefined })),
      edges,
    },
    cursorBlock: blocks.findLast(({ range }) => range.start.line <= cursorLine)?.id,
  };
}

function notice(text: string): ToPage {
  return { kind: "notice", text };
}

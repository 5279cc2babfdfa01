import { randomUUID } from "node:crypto";
import { Uri, type Webview } from "vscode";

/** The empty page. Nothing from a document goes in here: graphs arrive as messages. */
export function pageHtml(webview: Webview, assets: Uri): string {
  const asset = (name: string) => webview.asWebviewUri(Uri.joinPath(assets, name)).toString();
  const nonce = randomUUID();
  const policy = [
    "default-src 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    `style-src ${webview.cspSource}`,
    `script-src 'nonce-${nonce}'`,
    // A webview can only start a worker, here for the layout, from a blob.
    "worker-src blob:",
  ];
  return `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
    <title>Control-flow graph</title>
    <link rel="stylesheet" href="${asset("cfg.css")}">
  </head>
  <body>
    <header>
      <h1 id="title"></h1>
      <span id="summary"></span>
      <button id="zoom-out" title="Zoom out" aria-label="Zoom out">−</button>
      <button id="zoom-in" title="Zoom in" aria-label="Zoom in">+</button>
      <button id="zoom-fit" title="Fit the graph in the view">Fit</button>
    </header>
    <p id="notice" role="status"></p>
    <main id="viewport"><div id="canvas"></div></main>
    <div id="ruler" aria-hidden="true"></div>
    <script nonce="${nonce}" src="${asset("cfg.js")}"></script>
  </body>
</html>`;
}

// llc's logs have no extension of their own, so they are known by their content.

import { Disposable, languages, window, workspace, type TextDocument } from "vscode";
import { LOG, MIR } from "./language";
import type { Server } from "./server";

const MARKERS = ["# Machine code for function ", "*** Bad machine code: "];

/** Gives our language to each plain document that holds what llc prints, and leaves the others alone. */
export function recogniseLogs(): Disposable {
  // A document whose language the user has set back keeps that one.
  const recognised = new WeakSet<TextDocument>();
  const consider = (document: TextDocument, text: () => string) => {
    if (!["log", "plaintext"].includes(document.languageId) || recognised.has(document)) return;
    if (!["file", "untitled"].includes(document.uri.scheme)) return;
    const content = text();
    if (!MARKERS.some((marker) => content.includes(marker))) return;
    recognised.add(document);
    void languages.setTextDocumentLanguage(document, LOG);
  };
  const considerWhole = (document: TextDocument) => {
    consider(document, () => document.getText());
  };
  workspace.textDocuments.forEach(considerWhole);
  return Disposable.from(
    workspace.onDidOpenTextDocument(considerWhole),
    workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      consider(document, () => contentChanges.map(({ text }) => text).join("\n"));
    }),
  );
}

/** Opens the dump under the cursor as a new, unsaved test. */
export async function openDumpAsTest(server: Server): Promise<void> {
  const editor = window.activeTextEditor;
  if (!editor) return;
  try {
    const content = await server.extract(editor.document, editor.selection.active);
    await window.showTextDocument(await workspace.openTextDocument({ language: MIR, content }));
  } catch (error) {
    void window.showErrorMessage(error instanceof Error ? error.message : String(error));
  }
}

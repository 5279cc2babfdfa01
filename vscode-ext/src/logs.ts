import { window, workspace } from "vscode";
import { MIR } from "./language";
import type { Server } from "./server";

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

// VS Code shows no extension the text of a very large file, which must not pass for a clean one.

import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { basename } from "node:path";
import {
  ProcessExecution,
  TabInputText,
  Task,
  tasks,
  TaskScope,
  window,
  workspace,
  type Disposable,
  type LogOutputChannel,
  type Tab,
} from "vscode";
import { findBinary } from "./binary";
import { asText } from "./notice";
import { languageOfText } from "./recognise";

const LIMIT_MIB = 50;
const MIB = 1024 * 1024;
const CHECK = "Check in Terminal";

/** Warns of each such file of ours that is opened, and offers the command line instead. */
export function watchLargeFiles(extensionPath: string, log: LogOutputChannel): Disposable {
  const consider = (tabs: readonly Tab[]) => {
    for (const { input } of tabs) {
      if (!(input instanceof TabInputText) || input.uri.scheme !== "file") continue;
      warnIfTooLarge(input.uri.fsPath, extensionPath).catch((error: unknown) => {
        log.warn(String(error));
      });
    }
  };
  consider(window.tabGroups.all.flatMap((group) => group.tabs));
  return window.tabGroups.onDidChangeTabs(({ opened }) => {
    consider(opened);
  });
}

async function warnIfTooLarge(path: string, extensionPath: string): Promise<void> {
  if ((await stat(path)).size <= LIMIT_MIB * MIB || !(await isOurs(path))) return;
  // The limit counts characters, so a file that has more bytes may still be within it.
  if (workspace.textDocuments.some(({ uri }) => uri.fsPath === path)) return;
  const message =
    `${asText(basename(path))} is not checked, ` +
    `because VS Code gives extensions no file over ${LIMIT_MIB} MiB.`;
  if (!(await window.showWarningMessage(message, CHECK))) return;
  const execution = new ProcessExecution(await findBinary(extensionPath), [path]);
  const task = new Task({ type: "process" }, TaskScope.Workspace, "check", "mirverify", execution);
  await tasks.executeTask(task);
}

async function isOurs(path: string): Promise<boolean> {
  if (path.endsWith(".mir")) return true;
  for await (const piece of createReadStream(path, { encoding: "latin1", highWaterMark: MIB })) {
    if (languageOfText(String(piece))) return true;
  }
  return false;
}

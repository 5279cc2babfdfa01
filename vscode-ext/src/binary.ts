import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { env, workspace } from "vscode";
import which from "which";

/** The absolute path of the program to run. Throws a message for the user if there is none. */
export async function findBinary(extensionPath: string): Promise<string> {
  const configured = workspace.getConfiguration("mirverify").get("path", "").trim();
  const candidates = configured
    ? [expandHome(configured)]
    : [join(extensionPath, "bin", "mirverify"), "mirverify"];
  for (const candidate of candidates) {
    const found = await which(candidate, { nothrow: true });
    // The server runs in the workspace, where a relative path would name one of its files.
    if (found) return resolve(found);
  }
  throw new Error(
    configured
      ? `The setting mirverify.path is "${configured}", which is not an executable file. ` +
          "Correct it or clear it."
      : "No mirverify program is bundled with this extension or on PATH. " +
          "Install one with pip or cargo, or set mirverify.path.",
  );
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=[/\\])/, homedir);
}

/** A Markdown link. In a remote window the setting belongs to the remote, and only its tab has it. */
export function linkToPathSetting(): string {
  const command = env.remoteName ? "openRemoteSettings" : "openGlobalSettings";
  const query = encodeURIComponent(JSON.stringify([{ query: "mirverify.path" }]));
  return `[Open Setting](command:workbench.action.${command}?${query})`;
}

import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { workspace } from "vscode";
import which from "which";

/** The absolute path of the program to run. Throws a message for the user if there is none. */
export async function findBinary(extensionPath: string): Promise<string> {
  const configured = workspace.getConfiguration("mirverify").get("path", "").trim();
  const candidates = configured
    ? [configured.replace(/^~(?=[/\\])/, homedir)]
    : [join(extensionPath, "bin", "mirverify"), "mirverify"];
  for (const candidate of candidates) {
    const found = await which(candidate, { nothrow: true });
    // The server runs in the workspace, where a relative path would name one of its files.
    if (found) return resolve(found);
  }
  throw new Error(
    configured
      ? "The setting mirverify.path does not name an executable file. Correct it or clear it."
      : "No mirverify program is bundled with this extension or on PATH. " +
          "Run `cargo install --path .` in mirverify's sources, or set mirverify.path.",
  );
}

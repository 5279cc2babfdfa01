// The command that runs `mirverify target import`. The server notices the result by itself.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import {
  ProgressLocation,
  window,
  workspace,
  type CancellationToken,
  type ExtensionContext,
  type LogOutputChannel,
} from "vscode";
import { expandHome, findBinary } from "./binary";
import { asText } from "./notice";

/** The server's advice is for a terminal, where someone with only the extension has no mirverify. */
export function nameImportCommand(message: string): string {
  return message.replace(
    /`mirverify target import[^`]*`/,
    'the command "mirverify: Import Targets from LLVM"',
  );
}

export async function importTargets(context: ExtensionContext, log: LogOutputChannel) {
  const ask = async (key: string, prompt: string, placeHolder: string) => {
    const value = context.workspaceState.get(key, "");
    const options = { title: "Import Targets", prompt, placeHolder, value, ignoreFocusOut: true };
    const answer = (await window.showInputBox(options))?.trim();
    await context.workspaceState.update(key, answer ?? value);
    return answer;
  };
  const llvm = await ask(
    "import.llvm",
    "An llvm-config, or the build or install folder that has it",
    "~/llvm-project/build",
  );
  if (!llvm) return;
  const targets = await ask(
    "import.targets",
    "The targets to import, such as AMDGPU X86. Leave empty for all",
    "all",
  );
  if (targets === undefined) return;

  const names = targets.match(/[^\s,]+/g) ?? [];
  const args = ["target", "import", `--llvm-config=${expandHome(llvm)}`, "--", ...names];
  const binary = await findBinary(context.extensionPath);
  const outcome = await window.withProgress(
    { location: ProgressLocation.Notification, title: "Importing targets", cancellable: true },
    (progress, token) =>
      run(binary, args, token, (message) => {
        log.info(message);
        progress.report({ message: asText(message) });
      }),
  );
  if (!outcome) return;
  const summary = asText(outcome.summary);
  const choice = await (outcome.succeeded
    ? window.showInformationMessage(summary, "Show Log")
    : window.showErrorMessage(`The import failed. ${summary}`, "Show Log"));
  if (choice) log.show();
}

interface Outcome {
  succeeded: boolean;
  summary: string;
}

/** Gives nothing if the user cancels. */
function run(
  binary: string,
  args: string[],
  token: CancellationToken,
  onStep: (line: string) => void,
): Promise<Outcome | undefined> {
  const cwd = workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
  return new Promise((resolve) => {
    const child = execFile(binary, args, { cwd, maxBuffer: Infinity }, (error, stdout, stderr) => {
      const lines = (pattern: RegExp, text: string) => text.match(pattern) ?? [];
      const imported = lines(/(?<=^Imported )\S+/gm, stdout).join(", ");
      const warning = /^warning: /m.test(stderr) ? " The log has a warning." : "";
      const summary = error
        ? (lines(/(?<=^error: ).*/gm, stderr)[0] ?? error.message)
        : `Imported ${imported}.${warning}`;
      resolve(token.isCancellationRequested ? undefined : { succeeded: !error, summary });
    });
    for (const input of [child.stdout, child.stderr])
      if (input) createInterface({ input }).on("line", onStep);
    token.onCancellationRequested(() => child.kill());
  });
}

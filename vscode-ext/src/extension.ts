import { commands, workspace, type ExtensionContext } from "vscode";
import { CfgPanel } from "./cfg/panel";
import { isMir } from "./language";
import { openDumpAsTest, recogniseLogs } from "./logs";
import { Server } from "./server";
import { StatusBar } from "./status-bar";

let server: Server | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  server = new Server(context.extensionPath);
  const cfg = new CfgPanel(server, context.extensionUri);
  context.subscriptions.push(
    server,
    cfg,
    new StatusBar(server),
    commands.registerCommand("mirverify.restart", () => server?.restart()),
    commands.registerCommand("mirverify.showLog", () => server?.log.show()),
    commands.registerCommand("mirverify.extract", () => server && openDumpAsTest(server)),
    commands.registerCommand("mirverify.showCfg", () => {
      cfg.show();
    }),
    recogniseLogs(),
  );
  // Any plain text activates the extension, and that alone must start no program.
  if (workspace.textDocuments.some(isMir)) return server.restart();
  const waiting = workspace.onDidOpenTextDocument(async (document) => {
    if (!isMir(document)) return;
    waiting.dispose();
    await server?.restart();
  });
  context.subscriptions.push(waiting);
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}

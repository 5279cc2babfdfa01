import { commands, type ExtensionContext } from "vscode";
import { CfgPanel } from "./cfg/panel";
import { Comparisons, type Choice } from "./compare";
import { importTargets } from "./import";
import { watchLargeFiles } from "./large-files";
import { openDumpAsTest } from "./logs";
import { recogniseDocuments } from "./recognise";
import { Server } from "./server";
import { StatusBar } from "./status-bar";

let server: Server | undefined;

export async function activate(context: ExtensionContext): Promise<void> {
  server = new Server(context.extensionPath);
  const cfg = new CfgPanel(server, context.extensionUri);
  const comparisons = new Comparisons(server, context.workspaceState);
  context.subscriptions.push(
    server,
    cfg,
    comparisons,
    new StatusBar(server),
    commands.registerCommand(
      "mirverify.import",
      () => server && importTargets(context, server.log),
    ),
    commands.registerCommand("mirverify.restart", () => server?.restart()),
    commands.registerCommand("mirverify.showLog", () => server?.log.show()),
    commands.registerCommand("mirverify.extract", () => server && openDumpAsTest(server)),
    commands.registerCommand("mirverify.compare", (choice?: Choice) => comparisons.choose(choice)),
    commands.registerCommand("mirverify.showCfg", () => {
      cfg.show();
    }),
    recogniseDocuments(),
    watchLargeFiles(context.extensionPath, server.log),
  );
  await server.startIfNeeded();
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}

import {
  Disposable,
  StatusBarAlignment,
  ThemeColor,
  window,
  workspace,
  type Command,
} from "vscode";
import { State } from "vscode-languageclient/node";
import { isMir } from "./language";
import type { Status, Target } from "./protocol";
import type { Server } from "./server";

/** Targets past this many are only counted; the tooltip lists them all. */
const NAMED_TARGETS = 2;

const openSettings: Command = {
  title: "Open Settings",
  command: "workbench.action.openSettings",
  arguments: ["@ext:mirverify.mirverify"],
};

/** Shows the target and LLVM release that the active document is checked for. */
export class StatusBar implements Disposable {
  private readonly item = window.createStatusBarItem("status", StatusBarAlignment.Right, 100);
  private readonly subscriptions: Disposable;

  constructor(private readonly server: Server) {
    const update = () => {
      this.update();
    };
    this.item.name = "mirverify";
    this.subscriptions = Disposable.from(
      this.item,
      server.onDidChange(update),
      window.onDidChangeActiveTextEditor(update),
      // Also fires when a document's language changes.
      workspace.onDidOpenTextDocument(update),
    );
    update();
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private update(): void {
    const { item, server } = this;
    const document = window.activeTextEditor?.document;
    if (!document || !isMir(document)) {
      item.hide();
      return;
    }
    if (server.state === State.Stopped || server.state === State.StartFailed) {
      item.text = "$(error) mirverify";
      item.tooltip = "The server is not running. Click to restart it.";
      item.command = "mirverify.restart";
      item.backgroundColor = new ThemeColor("statusBarItem.errorBackground");
    } else {
      const status = server.status(document);
      item.text = status ? summary(status) : "mirverify";
      item.tooltip = status && details(status);
      item.command = openSettings;
      item.backgroundColor = undefined;
    }
    item.show();
  }
}

function release(llvm: number, plus: boolean): string {
  return `${llvm}${plus ? "+" : ""}`;
}

function summary({ targets, llvm, plus, llc, unchecked = [] }: Status): string {
  const names = [...new Set(targets.map(({ cpu, triple }) => cpu || triple))];
  const more = names.length > NAMED_TARGETS ? ` +${names.length - NAMED_TARGETS}` : "";
  // The names come from the file, and the status bar reads `$(name)` as an icon.
  const named = names.slice(0, NAMED_TARGETS).join(", ").replaceAll("$(", "\\$(");
  const parts = [`$(chip) ${named || "no target"}${more}`, `LLVM ${release(llvm, plus)}`];
  if (llc) parts.push("your llc");
  if (unchecked.includes("waits")) parts.push("$(warning) waits not checked");
  else if (unchecked.length > 0) parts.push("partly checked");
  return parts.join(" · ");
}

function details({ targets, llvm, plus, source, llc, unchecked = [] }: Status): string {
  const describe = ({ triple, cpu, features }: Target) =>
    [triple, cpu, features].filter(Boolean).join(" ");
  const lines = [
    `Checked as LLVM ${release(llvm, plus)}. Target from: ${source}`,
    ...targets.map(describe),
  ];
  if (llc) lines.push(`${llc} has the last word on errors, on opening and saving.`);
  if (unchecked.length > 0) lines.push(`Not checked: ${unchecked.join(", ")}. A note says why.`);
  return lines.join("\n");
}

// Keeps a buffer compared with its saved or committed version while its author moves lines.

import {
  Disposable,
  extensions,
  languages,
  StatusBarAlignment,
  ThemeColor,
  window,
  workspace,
  type Memento,
  type TextDocument,
  type Uri,
} from "vscode";
import { MIR } from "./language";
import type { Comparison } from "./protocol";
import type { Server } from "./server";

export type Choice = "saved" | "committed" | "stop";

interface Baseline {
  kind: Choice;
  /** As it was when the command was given, so that saving a wrong edit does not hide it. */
  text: string;
}

/** The part of the built-in Git extension's interface that is used. */
interface GitExtension {
  getAPI(version: 1): {
    getRepository(uri: Uri): { show(revision: string, path: string): Promise<string> } | null;
  };
}

const LABELS: Record<Comparison["verdict"], string> = {
  unchanged: "$(git-compare) unchanged",
  proved: "$(pass) proved",
  tested: "$(beaker) tested",
  unproven: "$(question) not proved",
  differs: "$(error) differs",
};

export class Comparisons implements Disposable {
  private readonly item = window.createStatusBarItem("comparison", StatusBarAlignment.Right, 101);
  /** The documents whose baseline the server has. */
  private readonly sent = new WeakSet<TextDocument>();
  private readonly subscriptions: Disposable;

  /** The baselines are kept in `storage`, so that they outlast a reload of the window. */
  constructor(
    private readonly server: Server,
    private readonly storage: Memento,
  ) {
    const update = () => {
      this.update();
    };
    this.item.name = "mirverify comparison";
    this.item.command = "mirverify.compare";
    this.subscriptions = Disposable.from(
      this.item,
      server.onDidChange(update),
      window.onDidChangeActiveTextEditor(update),
      workspace.onDidCloseTextDocument((document) => {
        this.sent.delete(document);
        // This also fires when a document's language changes.
        if (document.isClosed && this.baseline(document)) void this.store(document, undefined);
      }),
    );
  }

  /** Starts or stops comparing the active document. With no `given` choice, the user is asked. */
  async choose(given?: Choice): Promise<void> {
    let document = window.activeTextEditor?.document;
    const kind = document && (given ?? (await ask(this.baseline(document) !== undefined)));
    if (!document || !kind) return;
    try {
      if (kind === "stop") {
        await this.store(document, undefined);
        await this.server.compare(document, null);
      } else {
        const text = await (kind === "saved" ? saved(document.uri) : committed(document.uri));
        if (document.languageId !== MIR)
          document = await languages.setTextDocumentLanguage(document, MIR);
        await this.store(document, { kind, text });
      }
    } catch (error) {
      void window.showErrorMessage(error instanceof Error ? error.message : String(error));
    }
    this.update();
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private baseline(document: TextDocument): Baseline | undefined {
    return this.storage.get<Baseline>(keyOf(document));
  }

  private async store(document: TextDocument, baseline: Baseline | undefined): Promise<void> {
    await this.storage.update(keyOf(document), baseline);
    this.sent.delete(document);
  }

  private update(): void {
    for (const document of workspace.textDocuments) {
      const baseline = this.baseline(document);
      // A server has a status for each document that it knows. One that has restarted knows none.
      if (!this.server.status(document)) {
        this.sent.delete(document);
      } else if (baseline && !this.sent.has(document)) {
        this.sent.add(document);
        void this.server.compare(document, baseline.text);
      }
    }
    const document = window.activeTextEditor?.document;
    const baseline = document && this.baseline(document);
    const comparison = document && this.server.status(document)?.comparison;
    if (!baseline || !comparison) {
      this.item.hide();
      return;
    }
    this.item.text = comparison.isPending ? "$(sync~spin) running" : LABELS[comparison.verdict];
    this.item.tooltip = [`Compared with the ${baseline.kind} version.`, ...comparison.summary].join(
      "\n",
    );
    this.item.backgroundColor =
      comparison.verdict === "differs"
        ? new ThemeColor("statusBarItem.errorBackground")
        : undefined;
    this.item.show();
  }
}

function keyOf(document: TextDocument): string {
  return `baseline ${document.uri.toString()}`;
}

async function ask(isComparing: boolean): Promise<Choice | undefined> {
  const items: { label: string; choice: Choice }[] = [
    { label: "The saved version", choice: "saved" },
    { label: "The committed version", choice: "committed" },
  ];
  if (isComparing) items.push({ label: "Stop comparing", choice: "stop" });
  return (await window.showQuickPick(items, { placeHolder: "Compare this file with" }))?.choice;
}

async function saved(uri: Uri): Promise<string> {
  if (uri.scheme !== "file") throw new Error("This file has no saved version.");
  return new TextDecoder().decode(await workspace.fs.readFile(uri));
}

async function committed(uri: Uri): Promise<string> {
  const git = await extensions.getExtension<GitExtension>("vscode.git")?.activate();
  const repository = git?.getAPI(1).getRepository(uri);
  if (!repository) throw new Error("This file is in no Git repository that VS Code has open.");
  return repository.show("HEAD", uri.fsPath).catch((cause: unknown) => {
    throw new Error("This file has not been committed.", { cause });
  });
}

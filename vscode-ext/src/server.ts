import {
  Disposable,
  EventEmitter,
  Uri,
  window,
  workspace,
  type Position,
  type TextDocument,
} from "vscode";
import {
  CloseAction,
  DidChangeConfigurationNotification,
  ErrorAction,
  LanguageClient,
  State,
  type RequestType,
  type TextDocumentPositionParams,
} from "vscode-languageclient/node";
import { findBinary, linkToPathSetting } from "./binary";
import { nameImportCommand } from "./import";
import { documentSelector, isMir } from "./language";
import { showNotice } from "./notice";
import {
  cfgRequest,
  compareNotification,
  extractRequest,
  statusNotification,
  type Cfg,
  type Settings,
  type Status,
} from "./protocol";

/** A program that stays silent would otherwise hold up every later restart. */
const START_LIMIT_MS = 20_000;

/** The language server's process, and what it has said about each open document. */
export class Server implements Disposable {
  readonly log = window.createOutputChannel("mirverify", { log: true });
  private readonly changed = new EventEmitter<void>();
  private readonly statuses = new Map<string, Status>();
  private readonly subscriptions: Disposable;
  private client: LanguageClient | undefined;
  private lastTransition = Promise.resolve();
  private isWanted = false;
  private failure: Disposable | undefined;

  /** Fires when the server starts or stops, or reports a document's status. */
  readonly onDidChange = this.changed.event;

  constructor(private readonly extensionPath: string) {
    this.subscriptions = Disposable.from(
      this.log,
      this.changed,
      workspace.onDidCloseTextDocument(({ uri }) => this.statuses.delete(uri.toString())),
      workspace.onDidOpenTextDocument(() => this.startIfNeeded()),
      workspace.onDidChangeConfiguration(async (event) => {
        if (!this.isWanted) return;
        if (event.affectsConfiguration("mirverify.path")) await this.restart();
        else if (event.affectsConfiguration("mirverify")) await this.sendSettings();
      }),
    );
  }

  get state(): State {
    return this.client?.state ?? State.Stopped;
  }

  status(document: TextDocument): Status | undefined {
    return this.statuses.get(document.uri.toString());
  }

  cfg(document: TextDocument, position: Position): Promise<Cfg | null> {
    return this.askAbout(cfgRequest, document, position);
  }

  extract(document: TextDocument, position: Position): Promise<string> {
    return this.askAbout(extractRequest, document, position);
  }

  async compare(document: TextDocument, text: string | null): Promise<void> {
    if (!this.client?.isRunning()) return;
    const textDocument = this.client.code2ProtocolConverter.asTextDocumentIdentifier(document);
    await this.client.sendNotification(compareNotification, { textDocument, text });
  }

  /** The extension also wakes for plain text, which needs no server. */
  async startIfNeeded(): Promise<void> {
    if (!this.isWanted && workspace.textDocuments.some(isMir)) await this.restart();
  }

  restart(): Promise<void> {
    this.isWanted = true;
    void this.stop();
    return this.enqueue(
      () => this.start(),
      (error) => {
        this.reportFailure(error);
      },
    );
  }

  stop(): Promise<void> {
    return this.enqueue(
      async () => {
        const client = this.client;
        this.client = undefined;
        if (client?.isRunning()) await client.dispose();
        else client?.serverProcess?.kill();
      },
      (error) => {
        this.log.warn(`The server did not stop cleanly: ${error.message}`);
      },
    );
  }

  dispose(): void {
    this.failure?.dispose();
    this.subscriptions.dispose();
  }

  private async askAbout<Answer>(
    request: RequestType<TextDocumentPositionParams, Answer, void>,
    document: TextDocument,
    position: Position,
  ): Promise<Answer> {
    if (!this.client?.isRunning()) throw new Error("The mirverify server is not running.");
    const params = this.client.code2ProtocolConverter.asTextDocumentPositionParams(
      document,
      position,
    );
    return this.client.sendRequest(request, params);
  }

  /** Starts and stops take turns, so two quick restarts cannot leave two servers. */
  private enqueue(transition: () => Promise<void>, onError: (error: Error) => void): Promise<void> {
    this.lastTransition = this.lastTransition.then(transition).catch((error: unknown) => {
      onError(error instanceof Error ? error : new Error(String(error)));
    });
    return this.lastTransition;
  }

  private async start(): Promise<void> {
    this.failure?.dispose();
    const command = await findBinary(this.extensionPath);
    this.log.info(`Starting ${command}`);
    const client: LanguageClient = new LanguageClient(
      "mirverify",
      "mirverify",
      { command, args: ["lsp"] },
      {
        documentSelector,
        outputChannel: this.log,
        initializationOptions: readSettings,
        initializationFailedHandler: () => false,
        middleware: {
          handleDiagnostics(uri, diagnostics, next) {
            for (const each of diagnostics) each.message = nameImportCommand(each.message);
            next(uri, diagnostics);
          },
        },
        // A server that crashed is worth restarting; a program that never answered is not.
        errorHandler: {
          error: (...details) =>
            client.isRunning()
              ? afterCrash.error(...details)
              : { action: ErrorAction.Continue, handled: true },
          closed: () =>
            client.isRunning()
              ? afterCrash.closed()
              : { action: CloseAction.DoNotRestart, handled: true },
        },
      },
    );
    const afterCrash = client.createDefaultErrorHandler();
    client.onNotification(statusNotification, (status) => {
      this.statuses.set(Uri.parse(status.uri).toString(), status);
      this.changed.fire();
    });
    client.onDidChangeState(({ newState }) => {
      if (newState !== State.Running) this.statuses.clear();
      this.changed.fire();
    });
    this.client = client;

    const watchdog = setTimeout(() => client.serverProcess?.kill(), START_LIMIT_MS);
    try {
      await client.start();
    } catch (cause) {
      throw new Error(`"${command}" did not answer as a language server; see mirverify's log.`, {
        cause,
      });
    } finally {
      clearTimeout(watchdog);
    }
  }

  private async sendSettings(): Promise<void> {
    // A server that is still starting may have been given the old ones.
    await this.lastTransition;
    if (!this.client?.isRunning()) return;
    await this.client.sendNotification(DidChangeConfigurationNotification.type, {
      settings: { mirverify: readSettings() },
    });
  }

  private reportFailure({ message }: Error): void {
    this.log.error(message);
    const links = `${linkToPathSetting()} · [Try Again](command:mirverify.restart)`;
    this.failure = showNotice(`mirverify could not start. ${message} ${links}`);
  }
}

function readSettings(): Settings {
  const section = workspace.getConfiguration("mirverify");
  return {
    triple: section.get("triple", ""),
    cpu: section.get("cpu", ""),
    features: section.get("features", ""),
    llvm: section.get("llvm", ""),
    llc: section.get("llc", ""),
    select: section.get("select", []),
    ignore: section.get("ignore", []),
    targetFiles: section.get("targetFiles", []),
  };
}

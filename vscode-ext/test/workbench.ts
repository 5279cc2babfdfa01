// Real VS Code for tests: code-server on a loopback port, driven through headless Chromium.

import { execFileSync, spawn, type ChildProcessByStdio } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { chromium, type Browser, type Page } from "playwright-core";
import which from "which";

const TIMEOUT_MS = 90_000;

const scratch = mkdtempSync(join(tmpdir(), "mirverify-vscode-"));
const folder = join(scratch, "project");
const userData = join(scratch, "user");
const env = {
  ...process.env,
  XDG_CONFIG_HOME: join(scratch, "config"),
  XDG_DATA_HOME: join(scratch, "data"),
  EXTENSIONS_GALLERY: "{}",
};
const commonArguments = [
  `--user-data-dir=${userData}`,
  `--extensions-dir=${join(scratch, "extensions")}`,
  "--disable-telemetry",
  "--disable-update-check",
];

const userSettings = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "files.autoSave": "off",
  "telemetry.telemetryLevel": "off",
  "terminal.integrated.gpuAcceleration": "off",
  "update.mode": "none",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.enableExperiments": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

let server: ChildProcessByStdio<null, Readable, null> | undefined;
let browser: Browser | undefined;

process.on("exit", () => {
  stopServer();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));

export function projectPath(name: string): string {
  return join(folder, name);
}

export function writeProjectFile(name: string, text: string): void {
  write(projectPath(name), text);
}

/** Makes a repository of a folder of the project, with all that it holds. */
export function commitProjectFolder(name: string): void {
  const git = (...words: string[]) => execFileSync("git", words, { cwd: join(folder, name) });
  git("init", "--quiet");
  git("add", ".");
  git("-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Start");
}

export function writeMachineSettings(settings: object): void {
  write(join(userData, "Machine", "settings.json"), JSON.stringify(settings));
}

/** Packages and installs the extension, then opens a file of the project. */
export async function openWorkbench(file: string): Promise<Page> {
  const vsix = join(scratch, "mirverify.vsix");
  execFileSync("npm", ["run", "package", "--", vsix]);
  write(join(userData, "User", "settings.json"), JSON.stringify(userSettings));
  writeMachineSettings({});
  execFileSync("code-server", [...commonArguments, "--install-extension", vsix], { env });

  const url = await startServer();
  browser = await chromium.launch({
    executablePath: await which("chromium"),
    args: [
      "--disable-gpu",
      "--no-proxy-server",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
  const page = await browser.newPage({ viewport: { width: 1400, height: 760 } });
  page.setDefaultTimeout(TIMEOUT_MS);
  url.searchParams.set("folder", folder);
  url.searchParams.set(
    "payload",
    JSON.stringify([["openFile", `vscode-remote://${url.host}${join(folder, file)}`]]),
  );
  await page.goto(url.href);
  return page;
}

export async function closeWorkbench(): Promise<void> {
  await browser?.close();
  stopServer();
}

function stopServer(): void {
  // code-server's launcher is a shell script that does not `exec`, so end its whole group.
  if (server?.pid && server.exitCode === null) process.kill(-server.pid, "SIGKILL");
  server = undefined;
}

async function startServer(): Promise<URL> {
  server = spawn(
    "code-server",
    [
      ...commonArguments,
      "--bind-addr=127.0.0.1:0",
      "--auth=none",
      "--disable-workspace-trust",
      "--disable-proxy",
    ],
    { env, detached: true, stdio: ["ignore", "pipe", "ignore"] },
  );
  const log: string[] = [];
  for await (const line of createInterface({
    input: server.stdout,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  })) {
    const address = /listening on (http:\S+)/.exec(line)?.[1];
    if (address) {
      // An unread pipe would fill up and stall the server.
      server.stdout.resume();
      return new URL(address);
    }
    log.push(line);
  }
  throw new Error(`code-server did not start:\n${log.join("\n")}`);
}

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

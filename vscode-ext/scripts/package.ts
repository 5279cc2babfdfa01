// Packs a .vsix for this platform, with the mirverify binary inside.

import { createVSIX } from "@vscode/vsce";
import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";

const target = `${process.platform}-${process.arch}`;
const bundled = join("bin", process.platform === "win32" ? "mirverify.exe" : "mirverify");
// npm runs scripts in the package's folder; INIT_CWD is where the user typed the command.
const fromUser = (path: string) => resolve(process.env.INIT_CWD ?? "", path);

const binary = process.env.MIRVERIFY ? fromUser(process.env.MIRVERIFY) : buildRelease();
rmSync("bin", { recursive: true, force: true });
mkdirSync("bin");
copyFileSync(binary, bundled);
chmodSync(bundled, 0o755);
copyFileSync(join("..", "LICENSE"), "LICENSE");

void createVSIX({
  target,
  packagePath: process.argv[2] ? fromUser(process.argv[2]) : `mirverify-${target}.vsix`,
  dependencies: false,
  allowMissingRepository: true,
});

/** Returns the path that cargo reports, as the target folder can be configured. */
function buildRelease(): string {
  const messages = execFileSync(
    "cargo",
    [
      "build",
      "--release",
      "--locked",
      "--bin=mirverify",
      "--message-format=json-render-diagnostics",
    ],
    { cwd: "..", encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity },
  );
  for (const line of messages.trim().split("\n")) {
    const { executable } = JSON.parse(line) as { executable?: string | null };
    if (executable) return executable;
  }
  throw new Error("cargo built no executable.");
}

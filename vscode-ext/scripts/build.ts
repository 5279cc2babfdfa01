// Fills dist/ with the two bundles, the grammars and the licences of the bundled packages.

import { buildSync, type BuildOptions } from "esbuild";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { grammar, logGrammar } from "../syntax/grammar";

rmSync("dist", { recursive: true, force: true });
const inputs = [
  ...bundle({ entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] }),
  ...bundle({ entryPoints: ["webview/cfg.ts", "webview/cfg.css"] }),
];
writeFileSync("dist/llvm-mir.tmLanguage.json", JSON.stringify(grammar));
writeFileSync("dist/llc-log.tmLanguage.json", JSON.stringify(logGrammar));
writeFileSync("dist/third-party-licenses.txt", licences(inputs));

/** Returns the files that went into the bundle. */
function bundle(options: BuildOptions): string[] {
  const { metafile } = buildSync({
    ...options,
    bundle: true,
    minify: true,
    target: "es2022",
    outdir: "dist",
    metafile: true,
  });
  return Object.keys(metafile.inputs);
}

function licences(files: string[]): string {
  const packages = new Set(
    files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []),
  );
  return [...packages]
    .map((folder) => {
      const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
      if (!licence) throw new Error(`${folder} has no licence file.`);
      return `===== ${basename(folder)} =====\n\n${readFileSync(join(folder, licence), "utf8")}`;
    })
    .join("\n");
}

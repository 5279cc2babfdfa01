import { languages, type TextDocument } from "vscode";

export const MIR = "llvm-mir";
export const LOG = "llc-log";
export const ASSEMBLY = "amdgpu-asm";

/** The documents that the server sees. Other schemes hold old revisions, as in a diff. */
export const documentSelector = [MIR, LOG, ASSEMBLY].flatMap((language) =>
  ["file", "untitled"].map((scheme) => ({ language, scheme })),
);

/** True for a log of llc and for AMDGPU assembly too. */
export function isMir(document: TextDocument): boolean {
  return languages.match(documentSelector, document) > 0;
}

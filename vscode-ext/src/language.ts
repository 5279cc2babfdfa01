import { languages, type TextDocument } from "vscode";

/** The documents that the server sees. Other schemes hold old revisions, as in a diff. */
export const documentSelector = ["file", "untitled"].map((scheme) => ({
  language: "llvm-mir",
  scheme,
}));

export function isMir(document: TextDocument): boolean {
  return languages.match(documentSelector, document) > 0;
}

// llc's logs, Triton's dumps, AMDGPU assembly and untitled documents have no extension of their
// own, so they are known by their content.

import { Disposable, languages, workspace, type TextDocument } from "vscode";
import { ASSEMBLY, LOG, MIR } from "./language";

const LOG_MARKERS = ["# Machine code for function ", "*** Bad machine code: "];

/** The start of a function's code, which no other YAML has. */
const BODY = /^body:[ \t]*\|.*\r?\n(?:[ \t]*(?:[;#].*)?\r?\n)*[ \t]+bb\.\d/m;

/** A line that only AMDGPU's assembly or disassembly has. */
const AMDGPU =
  /^[ \t]*(?:\.amdgcn_target|\.amdhsa_kernel|s_endpgm|s_waitcnt)\b|file format elf64-amdgpu/m;

/** Gives our language to each document that holds what is ours, and leaves the others alone. */
export function recogniseDocuments(): Disposable {
  // A document whose language the user has set back keeps that one.
  const recognised = new WeakSet<TextDocument>();
  const consider = (document: TextDocument, newText = () => document.getText()) => {
    const language = recognised.has(document) ? undefined : languageOf(document, newText);
    if (!language) return;
    recognised.add(document);
    void languages.setTextDocumentLanguage(document, language);
  };
  for (const document of workspace.textDocuments) consider(document);
  return Disposable.from(
    workspace.onDidOpenTextDocument((document) => {
      consider(document);
    }),
    workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      consider(document, () => contentChanges.map(({ text }) => text).join("\n"));
    }),
  );
}

/** Our language for a text, or for a piece of one. */
export function languageOfText(text: string): string | undefined {
  if (LOG_MARKERS.some((marker) => text.includes(marker))) return LOG;
  if (BODY.test(text)) return MIR;
  return AMDGPU.test(text) ? ASSEMBLY : undefined;
}

function languageOf(document: TextDocument, newText: () => string): string | undefined {
  const { isUntitled, languageId, uri } = document;
  if ((isUntitled || uri.scheme === "file") && ["log", "plaintext"].includes(languageId)) {
    const language = languageOfText(newText());
    if (language) return language;
  }
  // A function may be typed in pieces, and VS Code may have guessed first.
  const mayBeMir = isUntitled && ["plaintext", "yaml"].includes(languageId);
  return mayBeMir && BODY.test(document.getText()) ? MIR : undefined;
}

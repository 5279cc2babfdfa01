// What the server speaks beyond standard LSP.

import {
  NotificationType,
  RequestType,
  type Range,
  type TextDocumentPositionParams,
} from "vscode-languageclient/node";

/** An empty value means "not set". */
export interface Settings {
  triple: string;
  cpu: string;
  features: string;
  llvm: number | string;
  llc: string;
  select: string[];
  ignore: string[];
  targetFiles: string[];
}

export interface Target {
  triple: string;
  /** Empty if unknown. */
  cpu: string;
  features: string;
}

/** What a document is checked for. */
export interface Status {
  uri: string;
  llvm: number;
  /** The tree is newer than that release. */
  plus: boolean;
  targets: Target[];
  /** Where the targets came from, such as "RUN lines". */
  source: string;
  /** The checks that were skipped in some function, such as "waits". */
  unchecked?: string[];
  /** The user's llc, once it has answered. */
  llc?: string;
  /** Present while the document is compared with another version. */
  comparison?: Comparison;
}

export interface Comparison {
  verdict: "unchanged" | "proved" | "tested" | "unproven" | "differs";
  /** There is no proof, and the verdict of the runs is still to come. */
  isPending: boolean;
  summary: string[];
}

export interface Block {
  id: number;
  label: string;
  /** The range of the label. */
  range: Range;
  instructions: number;
  liveIns: string[];
  pressure: { kind: string; peak: number }[];
  errors: number;
  warnings: number;
}

export interface Cfg {
  function: string;
  range: Range;
  blocks: Block[];
  edges: { from: number; to: number }[];
}

export const statusNotification = new NotificationType<Status>("mirverify/status");

/** Gives the version to compare a document with from now on, or null to stop. */
export const compareNotification = new NotificationType<{
  textDocument: { uri: string };
  text: string | null;
}>("mirverify/compare");

/** The graph of the function at a position, or null outside any function. */
export const cfgRequest = new RequestType<TextDocumentPositionParams, Cfg | null, void>(
  "mirverify/cfg",
);

/** The dump at a position of a log, as the text of a test. */
export const extractRequest = new RequestType<TextDocumentPositionParams, string, void>(
  "mirverify/extract",
);

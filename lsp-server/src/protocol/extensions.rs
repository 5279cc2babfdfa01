//! What the server speaks beyond standard LSP. `vscode-ext/src/protocol.ts` is the other side.

use std::collections::BTreeSet;
use std::path::PathBuf;

use compare::Verdict;
use serde::{Deserialize, Serialize};
use tower_lsp::lsp_types::notification::Notification;
use tower_lsp::lsp_types::{Range, TextDocumentIdentifier, Url};

/// The command that carries a quick fix, for a client that takes no code actions. Its argument is the edit.
pub const APPLY_FIX: &str = "mirverify.applyFix";

/// Absent, null and empty all mean "not set".
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EditorSettings {
    pub triple: Option<String>,
    pub cpu: Option<String>,
    pub features: Option<String>,
    pub llvm: Option<serde_json::Value>,
    pub llc: Option<String>,
    pub select: Option<Vec<String>>,
    pub ignore: Option<Vec<String>>,
    pub target_files: Option<Vec<PathBuf>>,
}

/// What a document is checked for.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub uri: Url,
    pub llvm: u32,
    /// The tree is newer than that release.
    pub plus: bool,
    pub targets: Vec<Target>,
    pub source: String,
    /// The checks that were skipped in some function, such as `waits`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unchecked: BTreeSet<String>,
    /// The user's llc, once it has answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub llc: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
}

/// How a document compares with the version that `mirverify/compare` gave.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    pub verdict: Verdict,
    /// There is no proof, and the verdict of the runs is still to come.
    pub is_pending: bool,
    pub summary: Vec<String>,
}

/// The notification `mirverify/compare`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CompareParams {
    pub text_document: TextDocumentIdentifier,
    /// The old version, or null to stop.
    pub text: Option<String>,
}

impl Notification for Status {
    type Params = Status;
    const METHOD: &str = "mirverify/status";
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Target {
    pub triple: String,
    pub cpu: String,
    pub features: String,
}

/// The answer to `mirverify/cfg`.
#[derive(Serialize)]
pub struct Cfg {
    pub function: String,
    pub range: Range,
    pub blocks: Vec<Block>,
    pub edges: Vec<Edge>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Block {
    pub id: usize,
    pub label: String,
    pub range: Range,
    pub instructions: usize,
    pub live_ins: Vec<String>,
    pub pressure: Vec<Pressure>,
    pub errors: usize,
    pub warnings: usize,
}

#[derive(Serialize)]
pub struct Pressure {
    pub kind: String,
    pub peak: usize,
}

#[derive(Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
}

//! A small LSP client that runs the real binary in a folder of its own.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

/// Only keeps a broken server from hanging the run.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Client {
    pub process: Child,
    pub folder: TempDir,
    pub incoming: Receiver<Value>,
    /// What has arrived and has not been asked for.
    pub unread: VecDeque<Value>,
    pub uri: String,
    pub version: i32,
    last_id: i64,
}

impl Client {
    pub fn spawn() -> Client {
        let folder = TempDir::new().unwrap();
        let mut process = Command::new(env!("CARGO_BIN_EXE_mirverify"))
            .args(["lsp", "--stdio"])
            .envs(["HOME", "XDG_CACHE_HOME", "MIRVERIFY_DATA_DIR"].map(|name| (name, folder.path().join("user"))))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let (sender, incoming) = mpsc::channel();
        thread::spawn(move || std::iter::from_fn(|| read_message(&mut output)).try_for_each(|one| sender.send(one)));
        let uri = format!("file://{}/a.mir", folder.path().display());
        Client { process, folder, incoming, unread: VecDeque::new(), uri, version: 0, last_id: 0 }
    }

    /// Returns the server's capabilities.
    pub fn initialize(&mut self, capabilities: Value, options: Value) -> Value {
        let folders = [json!({"uri": format!("file://{}", self.path("").display()), "name": "project"})];
        let params =
            json!({"capabilities": capabilities, "initializationOptions": options, "workspaceFolders": folders});
        let mut result = self.request("initialize", params);
        self.notify("initialized", json!({}));
        result["capabilities"].take()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// All in one write.
    pub fn send(&mut self, messages: impl IntoIterator<Item = Value>) {
        let frame = |mut message: Value| {
            message["jsonrpc"] = "2.0".into();
            let body = message.to_string();
            format!("Content-Length: {}\r\n\r\n{body}", body.len())
        };
        let frames: String = messages.into_iter().map(frame).collect();
        self.process.stdin.as_mut().unwrap().write_all(frames.as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send([json!({"method": method, "params": params})]);
    }

    /// The whole response.
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send([json!({"id": self.last_id, "method": method, "params": params})]);
        self.response(self.last_id)
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let mut response = self.call(method, params);
        assert!(response.get("error").is_none(), "{response}");
        response["result"].take()
    }

    pub fn response(&mut self, id: i64) -> Value {
        self.wait_for(|message| message["id"] == id && message.get("method").is_none())
    }

    pub fn notification(&mut self, method: &str) -> Value {
        self.wait_for(|message| message["method"] == method)["params"].take()
    }

    pub fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        while !self.unread.iter().any(&is_wanted) {
            self.unread.push_back(self.incoming.recv_timeout(PATIENCE).expect("a message from the server"));
        }
        self.unread.remove(self.unread.iter().position(is_wanted).unwrap()).unwrap()
    }

    pub fn open(&mut self, text: &str) {
        let document = json!({"uri": self.uri, "languageId": "any", "version": self.version, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// The message that replaces columns `start..end` of a line.
    pub fn change(&mut self, line: usize, start: usize, end: usize, text: &str) -> Value {
        self.version += 1;
        json!({"method": "textDocument/didChange", "params": {
            "textDocument": {"uri": self.uri, "version": self.version},
            "contentChanges": [{"range": range(line, start, end), "text": text}],
        }})
    }

    pub fn edit(&mut self, line: usize, start: usize, end: usize, text: &str) {
        let change = self.change(line, start, end, text);
        self.send([change]);
    }

    /// The next diagnostics for the latest version.
    pub fn diagnostics(&mut self) -> Vec<Value> {
        let version = self.version;
        let mut message = self.wait_for(|message| message["params"]["version"] == version);
        assert_eq!(message["params"]["uri"], self.uri);
        serde_json::from_value(message["params"]["diagnostics"].take()).unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

pub fn range(line: usize, start: usize, end: usize) -> Value {
    json!({"start": {"line": line, "character": start}, "end": {"line": line, "character": end}})
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let headers: Vec<String> =
        output.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|header| header.strip_prefix("Content-Length: "))?;
    Some(serde_json::from_reader(Read::take(output, length.parse().unwrap())).unwrap())
}

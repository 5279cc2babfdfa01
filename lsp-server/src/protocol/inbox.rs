//! Reads the client's messages. tower-lsp stops reading at the first that it cannot decode, so it gets none such.

use std::io::{self, BufRead, Read};
use std::thread;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, Receiver};
use tower_lsp::jsonrpc::{Error, Id, Request};

/// The request that stands in for a message that cannot be decoded. Its parameter is the error to answer with.
pub const UNDECODABLE: &str = "mirverify/undecodable";

/// The messages on standard input, each with its header.
pub fn open() -> Receiver<Vec<u8>> {
    let (sender, messages) = mpsc::channel(1);
    // A read of standard input cannot be interrupted, so nobody waits for this thread.
    thread::spawn(move || {
        while let Some(body) = next_body(&mut io::stdin().lock()) {
            let body = decodable(&body);
            if sender.blocking_send(format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes()).is_err() {
                return;
            }
        }
    });
    messages
}

/// Skips whatever stands before the next header, such as the rest of a message whose length was wrong.
fn next_body(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut length = None;
    let length = loop {
        let line = input.split(b'\n').next()?.ok()?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match (line.rsplit_once("content-length:"), length) {
            (Some((_, digits)), _) => length = digits.trim().parse().ok(),
            (None, Some(length)) if line.trim().is_empty() => break length,
            _ => {}
        }
    };
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).ok()?;
    Some(body)
}

fn decodable(body: &[u8]) -> String {
    // Dropping an edit for one bad character would leave us with another text than the editor's.
    let body = without_lone_surrogates(String::from_utf8_lossy(body).into_owned());
    let (id, error) = match serde_json::from_str::<Value>(&body) {
        // A response also passes for a request.
        Ok(message) if message.is_object() && Request::deserialize(&message).is_ok() => return body,
        Ok(message) => (Id::deserialize(&message["id"]).unwrap_or(Id::Null), Error::invalid_request()),
        Err(_) => (Id::Null, Error::parse_error()),
    };
    json!({"jsonrpc": "2.0", "id": id, "method": UNDECODABLE, "params": error}).to_string()
}

/// JavaScript writes half of a surrogate pair as an escape, which no Rust string can hold.
fn without_lone_surrogates(mut json: String) -> String {
    const ESCAPE: usize = r"\ud800".len();
    let unit = |json: &str, at: usize| u16::from_str_radix(json.get(at..at + ESCAPE)?.strip_prefix(r"\u")?, 16).ok();
    let mut from = 0;
    while let Some(at) = json.as_bytes().get(from..).and_then(|rest| memchr::memchr(b'\\', rest)).map(|at| from + at) {
        from = at + 2;
        match (unit(&json, at), unit(&json, at + ESCAPE)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => from = at + 2 * ESCAPE,
            (Some(0xd800..0xe000), _) => json.replace_range(at..at + ESCAPE, r"\ufffd"),
            _ => {}
        }
    }
    json
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let fixed = without_lone_surrogates(r"\ud83d\ude00 \ude00\ud83d \\ud83d \é\".to_owned());
        assert_eq!(fixed, r"\ud83d\ude00 \ufffd\ufffd \\ud83d \é\");
    }
}

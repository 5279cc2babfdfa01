//! Runs another program so that it can neither hold us up, nor fill the memory, nor outlive us.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read, Seek, Write};
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

/// A long output keeps this many bytes of its start, and `TAIL_SIZE` of its end, where a crash gives its reason.
const HEAD_SIZE: usize = 64 << 20;
const TAIL_SIZE: usize = 64 << 10;

const CHUNK_SIZE: usize = 64 << 10;
/// A program whose output is streamed may get this many chunks ahead of the reader.
const CHUNKS_AHEAD: usize = 256;
/// How often the reader of a silent stream looks whether the program is over.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long a pipe may stay open after the program is over. Only a process that has left the group can keep it so.
const PIPE_PATIENCE: Duration = Duration::from_secs(2);

/// A running program. It is ended, with all that it has started, when it exits, when its time is up, when this is
/// dropped, and when we die.
pub struct Child {
    process: process::Child,
    /// `None` once the program is over.
    group: Option<Group>,
    status: Option<ExitStatus>,
    started: Instant,
    time_limit: Duration,
    stdout: Option<Capture>,
    stderr: Option<Capture>,
}

/// The exit status and the output of a program that is over.
pub struct Output {
    /// `None` if its time ran out.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// An output was too long, and lacks its middle.
    pub is_cut: bool,
}

impl Child {
    /// Keeps what the program writes.
    pub fn spawn(command: Command, input: &[u8], time_limit: Duration) -> io::Result<Child> {
        let mut child = Child::start(command, input, time_limit)?;
        child.stderr = child.process.stderr.take().map(Capture::of);
        Ok(child)
    }

    /// Hands over the program's standard error as it comes.
    pub fn stream(command: Command, input: &[u8], time_limit: Duration) -> io::Result<Stream> {
        let mut child = Child::start(command, input, time_limit)?;
        let (sender, chunks) = mpsc::sync_channel(CHUNKS_AHEAD);
        if let Some(pipe) = child.process.stderr.take() {
            thread::spawn(move || drain(pipe, |chunk| _ = sender.send(chunk.to_vec())));
        }
        Ok(Stream { child, chunks, unread: Cursor::default() })
    }

    fn start(mut command: Command, input: &[u8], time_limit: Duration) -> io::Result<Child> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        let group = Some(Group::around(&mut command)?);
        tracing::debug!("running {command:?}");
        let mut process = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let stdout = process.stdout.take().map(Capture::of);
        Ok(Child { process, group, status: None, started: Instant::now(), time_limit, stdout, stderr: None })
    }

    /// Waits no longer than `patience`, and says whether the program is over.
    pub fn wait(&mut self, patience: Duration) -> io::Result<bool> {
        if self.group.is_some() {
            let left = self.time_limit.saturating_sub(self.started.elapsed());
            self.status = self.process.wait_timeout(left.min(patience))?;
            if self.status.is_some() || left <= patience {
                self.stop();
            }
        }
        Ok(self.group.is_none())
    }

    /// Waits for the end.
    pub fn finish(mut self) -> io::Result<Output> {
        while !self.wait(Duration::from_secs(60))? {}
        let [stdout, stderr] = [&mut self.stdout, &mut self.stderr].map(|it| it.take().map(Capture::finish));
        let (stdout, stderr) = (stdout.unwrap_or_default(), stderr.unwrap_or_default());
        let is_cut = stdout.is_cut || stderr.is_cut;
        Ok(Output { status: self.status, stdout: stdout.into_bytes(), stderr: stderr.into_bytes(), is_cut })
    }

    fn stop(&mut self) {
        self.group = None;
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
    }
}

/// A program's standard error. It ends when the program is over.
pub struct Stream {
    child: Child,
    chunks: Receiver<Vec<u8>>,
    unread: Cursor<Vec<u8>>,
}

impl Stream {
    /// Waits for the end. What has not been read is dropped, so the result has no `stderr`.
    pub fn finish(self) -> io::Result<Output> {
        drop(self.chunks);
        self.child.finish()
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.position() == self.unread.get_ref().len() as u64 {
            let is_over = self.child.wait(Duration::ZERO)?;
            match self.chunks.recv_timeout(if is_over { PIPE_PATIENCE } else { POLL_INTERVAL }) {
                Ok(chunk) => self.unread = Cursor::new(chunk),
                Err(RecvTimeoutError::Timeout) if !is_over => {}
                Err(_) => return Ok(0),
            }
        }
        self.unread.read(buffer)
    }
}

/// Reads a pipe on a thread of its own, so that the program never waits for us.
struct Capture {
    kept: Arc<Mutex<Kept>>,
    closed: Receiver<()>,
}

impl Capture {
    fn of(pipe: impl Read + Send + 'static) -> Capture {
        let (kept, (sender, closed)) = (Arc::<Mutex<Kept>>::default(), mpsc::channel());
        let shared = Arc::clone(&kept);
        thread::spawn(move || {
            drain(pipe, |chunk| shared.lock().expect("no holder panics").push(chunk));
            let _ = sender.send(());
        });
        Capture { kept, closed }
    }

    fn finish(self) -> Kept {
        let _ = self.closed.recv_timeout(PIPE_PATIENCE);
        std::mem::take(&mut self.kept.lock().expect("no holder panics"))
    }
}

fn drain(mut pipe: impl Read, mut take: impl FnMut(&[u8])) {
    let mut buffer = vec![0; CHUNK_SIZE];
    loop {
        match pipe.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return,
            Ok(length) => take(&buffer[..length]),
        }
    }
}

#[derive(Default)]
struct Kept {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    is_cut: bool,
}

impl Kept {
    fn push(&mut self, chunk: &[u8]) {
        let (head, tail) = chunk.split_at(chunk.len().min(HEAD_SIZE - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        if self.tail.len() > TAIL_SIZE {
            self.tail.drain(..self.tail.len() - TAIL_SIZE);
            self.is_cut = true;
        }
    }

    fn into_bytes(mut self) -> Vec<u8> {
        self.head.extend(self.tail);
        self.head
    }
}

/// A process group, which is killed when this is dropped.
///
/// A signal that ends us does not reach the group, and some signals cannot be caught. So its leader is a shell that
/// waits on a pipe from us, and kills the group when that closes.
#[cfg(unix)]
struct Group {
    leader: process::Child,
}

#[cfg(unix)]
impl Group {
    fn around(command: &mut Command) -> io::Result<Group> {
        use std::os::unix::process::CommandExt;
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "trap '' HUP INT TERM; read line; kill -s KILL 0"]).env_clear().process_group(0);
        let leader = leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        command.process_group(leader.id().cast_signed());
        Ok(Group { leader })
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use nix::sys::signal::{SIGKILL, killpg};
        let _ = killpg(nix::unistd::Pid::from_raw(self.leader.id().cast_signed()), SIGKILL);
        let _ = self.leader.wait();
    }
}

/// Only the program itself is ended.
#[cfg(not(unix))]
struct Group;

#[cfg(not(unix))]
impl Group {
    fn around(_: &mut Command) -> io::Result<Group> {
        Ok(Group)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(600);

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn a_long_output_keeps_its_start_and_its_end() {
        let script = format!("cat; head -c {} /dev/zero; echo last; echo said >&2; exit 3", HEAD_SIZE + 9 * TAIL_SIZE);
        let output = Child::spawn(shell(&script), b"first", LONG).unwrap().finish().unwrap();
        assert_eq!((output.status.unwrap().code(), output.is_cut), (Some(3), true));
        assert_eq!((output.stdout.len(), &*output.stderr), (HEAD_SIZE + TAIL_SIZE, &b"said\n"[..]));
        assert!(output.stdout.starts_with(b"first") && output.stdout.ends_with(b"last\n"));
    }

    /// The pipe closes only when all that hold it are dead.
    #[test]
    fn what_a_program_has_started_ends_with_it() {
        for (script, limit, exits) in [("sleep 900 &", LONG, true), ("sleep 900 & wait", POLL_INTERVAL, false)] {
            let mut stream = Child::stream(shell(script), b"", limit).unwrap();
            assert_eq!(stream.read(&mut [0]).unwrap(), 0);
            assert_eq!(stream.chunks.recv_timeout(LONG), Err(RecvTimeoutError::Disconnected));
            assert_eq!(stream.finish().unwrap().status.is_some(), exits);
        }
    }

    #[test]
    fn a_stream_is_read_while_the_program_runs_and_the_program_dies_with_us() {
        let mut stream = Child::stream(shell("sleep 900 & echo up >&2; wait"), b"", LONG).unwrap();
        let mut said = [0; 3];
        stream.read_exact(&mut said).unwrap();
        assert_eq!(&said, b"up\n");
        // This is all that the group sees of our death.
        stream.child.group.as_mut().unwrap().leader.stdin = None;
        assert_eq!(stream.chunks.recv_timeout(LONG), Err(RecvTimeoutError::Disconnected));
    }
}

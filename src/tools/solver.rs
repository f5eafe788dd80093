//! An SMT solver as a child process, spoken to in SMT-LIB.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::analysis::semantics::{Answer, Solver};
use crate::record::child::GuardedChild;

/// In z3's own units, which do not depend on the machine. It is about a second.
const WORK: u64 = 3_000_000;
/// For a solver that does not count its work, and for the work that z3 does not count.
const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_MEGABYTES: u64 = 2048;
const POLL: Duration = Duration::from_millis(100);
/// Echoed after each request, so that the end of an answer is known.
const END: &str = "dagscope-end";

pub struct ChildSolver {
    words: Vec<String>,
    /// The commands that limit its work.
    preamble: String,
    idle: Mutex<Vec<Process>>,
}

struct Process {
    child: GuardedChild,
    /// A thread writes, since a solver may stop reading.
    requests: std::sync::mpsc::Sender<String>,
    lines: Receiver<String>,
}

impl ChildSolver {
    /// `command` is split as a shell would. Without one it is `DAGSCOPE_SOLVER`, or else z3.
    pub fn start(command: Option<&str>) -> Result<ChildSolver> {
        let command = command.map(str::to_owned).or(std::env::var("DAGSCOPE_SOLVER").ok()).unwrap_or("z3".into());
        let mut words = shlex::split(&command).unwrap_or_default();
        let program = words.first().with_context(|| format!("the solver `{command}` is no command"))?;
        let name = Path::new(program).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let preamble = if name.starts_with("z3") { format!("(set-option :rlimit {WORK})\n") } else { String::new() };
        if words.len() == 1 && name.starts_with("z3") {
            words.push("-in".into());
        }
        let solver = ChildSolver { words, preamble, idle: Mutex::default() };
        let hint = "--prove needs an SMT solver: run `sudo apt-get install z3`, or name one with --solver";
        let mut process = solver.spawn().context(hint)?;
        let test = "(set-logic QF_BV)\n(declare-const x (_ BitVec 8))\n(assert (distinct x x))\n(check-sat)\n";
        let answer = process.ask(test).unwrap_or_default();
        ensure!(
            answer.trim() == "unsat",
            "`{command}` does not answer SMT-LIB on its standard input; it said `{}`",
            answer.trim()
        );
        solver.idle.lock().expect("nothing panics under this lock").push(process);
        Ok(solver)
    }

    fn spawn(&self) -> Result<Process> {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = GuardedChild::spawn(&mut command)?;
        let (Some(input), Some(output)) = (child.process.stdin.take(), child.process.stdout.take()) else {
            bail!("the solver has no pipes")
        };
        let ((requests, pending), (printed, lines)) = (channel(), channel());
        std::thread::spawn(move || write_all(input, &pending));
        std::thread::spawn(move || {
            BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| printed.send(line))
        });
        Ok(Process { child, requests, lines })
    }

    /// `None` if the process fails, which is then not used again.
    fn try_to_solve(&self, script: &str, model_request: &str) -> Option<Answer<String>> {
        let idle = self.idle.lock().ok()?.pop();
        let mut process = idle.or_else(|| self.spawn().ok())?;
        // An error comes before the answer, and voids it.
        let answer = match process.ask(&format!("(reset)\n{}{script}", self.preamble))?.trim() {
            "sat" => Answer::Sat(process.ask(model_request)?),
            "unsat" => Answer::Unsat,
            _ => Answer::Unknown,
        };
        self.idle.lock().ok()?.push(process);
        Some(answer)
    }
}

impl Solver for ChildSolver {
    fn solve(&self, script: &str, model_request: &str) -> Answer<String> {
        self.try_to_solve(script, model_request).unwrap_or(Answer::Unknown)
    }
}

impl Process {
    fn ask(&mut self, commands: &str) -> Option<String> {
        self.requests.send(format!("{commands}(echo \"{END}\")\n")).ok()?;
        let (started, mut answer) = (Instant::now(), String::new());
        while started.elapsed() < TIMEOUT {
            match self.lines.recv_timeout(POLL) {
                Ok(line) if line.contains(END) => return Some(answer),
                Ok(line) => answer += &(line + "\n"),
                Err(RecvTimeoutError::Timeout) if self.child.megabytes() <= MAX_MEGABYTES => {}
                Err(_) => break,
            }
        }
        None
    }
}

fn write_all(mut input: ChildStdin, requests: &Receiver<String>) -> std::io::Result<()> {
    requests.iter().try_for_each(|request| input.write_all(request.as_bytes()))
}

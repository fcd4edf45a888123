//! The solver's program, and a running copy of it.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, thread};

pub const HUNG: &str = "the solver hung";
const MEMORY_LIMIT: &str = "-memory:2048";
const LONGEST_ANSWER: u64 = 64 << 20;
const END_OF_ANSWER: &str = "end-of-answer";
const GLANCE: Duration = Duration::from_millis(50);

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot run the solver `{program}`: {cause}\n   = install Z3 with `sudo apt-get install z3`, `brew install z3` \
     or `pip install z3-solver`, or name the program in FATHOMLINE_Z3"
)]
pub struct Missing {
    program: String,
    cause: String,
}

/// Z3. Its processes are kept between sessions, and end with it.
pub struct Solver {
    program: PathBuf,
    pub version: String,
    /// A question that takes longer than this has hung. The budget ends an ordinary one much sooner.
    pub patience: Duration,
    /// When this says so, every question is left undecided.
    pub stop: Arc<dyn Fn() -> bool + Send + Sync>,
    /// A folder that gets a copy of each decided question, for a second opinion.
    pub copies: Option<PathBuf>,
    pub(crate) asked: AtomicU64,
    idle: Mutex<Vec<Process>>,
}

impl Solver {
    /// The program in `FATHOMLINE_Z3`, or the one beside this program, or the one on the path.
    pub fn find() -> Result<Self, Missing> {
        let beside = || env::current_exe().ok().map(|own| own.with_file_name("z3")).filter(|path| path.is_file());
        Self::at(env::var_os("FATHOMLINE_Z3").map(PathBuf::from).or_else(beside).unwrap_or("z3".into()))
    }

    pub fn at(program: PathBuf) -> Result<Self, Missing> {
        let mut solver = Self {
            program,
            version: String::new(),
            patience: Duration::from_secs(30),
            stop: Arc::new(|| false),
            copies: None,
            asked: AtomicU64::new(0),
            idle: Mutex::default(),
        };
        let missing = |cause| Missing { program: solver.program.display().to_string(), cause };
        let mut process = solver.take().map_err(missing)?;
        let answer = process.ask("(get-info :version)".into(), &solver, solver.patience).map_err(missing)?;
        let version = answer.split('"').nth(1).ok_or_else(|| missing("it does not give its version".into()))?;
        solver.version = format!("Z3 {version}");
        solver.give_back(process);
        Ok(solver)
    }

    /// How many questions it has been asked.
    pub fn questions(&self) -> u64 {
        self.asked.load(Ordering::Relaxed)
    }

    pub(crate) fn take(&self) -> Result<Process, String> {
        let idle = self.idle.lock().expect("no holder panics").pop();
        idle.map_or_else(|| Process::start(self).map_err(|why| why.to_string()), Ok)
    }

    pub(crate) fn give_back(&self, process: Process) {
        self.idle.lock().expect("no holder panics").push(process);
    }
}

pub(crate) struct Process {
    child: Child,
    questions: Sender<String>,
    answers: Receiver<String>,
}

impl Process {
    fn start(solver: &Solver) -> std::io::Result<Self> {
        let mut command = Command::new(&solver.program);
        command.args(["-in", MEMORY_LIMIT]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // Ctrl-C is for us, who then end the run in order. The solver ends when its input does.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn()?;
        let (mut input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let ((questions, asked), (answered, answers)) = (channel::<String>(), channel());
        // The pipes have a thread of their own, so that a solver that stops reading or writing can be given up.
        thread::spawn(move || {
            let mut output = BufReader::new(output);
            for question in asked {
                input.write_all(format!("{question}(echo \"{END_OF_ANSWER}\")\n").as_bytes()).ok()?;
                let (mut lines, mut answer) = ((&mut output).take(LONGEST_ANSWER).lines(), String::new());
                while let Some(line) = Some(lines.next()?.ok()?).filter(|line| !line.contains(END_OF_ANSWER)) {
                    answer += &(line + "\n");
                }
                answered.send(answer).ok()?;
            }
            Some(())
        });
        Ok(Self { child, questions, answers })
    }

    /// After an error the process is of no further use.
    pub(crate) fn ask(&mut self, question: String, solver: &Solver, patience: Duration) -> Result<String, String> {
        let (started, died) = (Instant::now(), || "the solver died or ran out of memory".to_owned());
        self.questions.send(question).map_err(|_| died())?;
        loop {
            match self.answers.recv_timeout(GLANCE) {
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Disconnected) => return Err(died()),
                Err(_) if (solver.stop)() => return Err("the run was cut short".into()),
                Err(_) if started.elapsed() > patience => return Err(HUNG.into()),
                Err(_) => {}
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It may be dead already.
        let _ = (self.child.kill(), self.child.wait());
    }
}

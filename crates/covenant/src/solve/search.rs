//! Backtracking over choice points. Code that needs a choice just asks for one; the search runs it again from the
//! last snapshot with another answer.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Instant;

use smallvec::SmallVec;

use super::{Solved, Stop};

/// After this many dead ends, or a few finished paths, the search leaves its neighbourhood, in case an early choice is to blame.
const PATIENCE: u32 = 48;

/// The answers given since the last snapshot.
#[derive(Clone, Default)]
pub struct Choices {
    prescribed: SmallVec<[u16; 8]>,
    /// Each answer with the number of options that it had.
    made: SmallVec<[(u16, u16); 8]>,
}

impl Choices {
    pub fn choose(&mut self, options: usize) -> usize {
        if options <= 1 {
            return 0;
        }
        let answer = self.prescribed.get(self.made.len()).copied().unwrap_or(0);
        self.made.push((answer, options as u16));
        answer.into()
    }

    pub fn any_made(&self) -> bool {
        !self.made.is_empty()
    }
}

pub trait Chooser: Clone {
    fn choices(&mut self) -> &mut Choices;
}

/// A budget counted in steps, so that a search repeats exactly. Only `--time` brings in the clock.
pub struct Effort {
    left: Cell<u32>,
    cut: Cell<bool>,
    deadline: Option<Instant>,
}

impl Effort {
    pub fn new(steps: u32, deadline: Option<Instant>) -> Self {
        Self { left: Cell::new(steps), cut: Cell::new(false), deadline }
    }

    /// Runs `search` on a share of this budget.
    pub fn share<T>(&self, steps: u32, search: impl FnOnce(&Effort) -> T) -> T {
        let steps = steps.min(self.left.get());
        let share = Effort::new(steps, self.deadline);
        let found = search(&share);
        self.left.set(self.left.get() - (steps - share.left.get()));
        self.cut.set(self.cut.get() || share.cut.get());
        found
    }

    pub fn give_up(&self) {
        self.cut.set(true);
    }

    /// Whether every path was followed to its end.
    pub fn thorough(&self) -> bool {
        !self.cut.get()
    }

    pub fn spent(&self) -> bool {
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            self.left.set(0);
        }
        self.cut.set(self.cut.get() || self.left.get() == 0);
        self.left.get() == 0
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    /// A good place for a snapshot.
    Paused,
    Done,
}

pub type Flow<T> = ControlFlow<T>;

/// Calls `advance` until it is done, under every sequence of choices, and hands each finished state to `found`.
pub fn explore<S: Chooser, T>(
    start: S,
    effort: &Effort,
    advance: &dyn Fn(&mut S) -> Solved<Progress>,
    found: &mut dyn FnMut(S) -> Flow<T>,
) -> Flow<T> {
    let mut open: Vec<(Rc<S>, SmallVec<[u16; 8]>)> = vec![(Rc::new(start), SmallVec::new())];
    let (mut weariness, mut jumps) = (0, 0u32);
    while let Some((snapshot, prescribed)) = open.pop() {
        if effort.spent() {
            break;
        }
        effort.left.set(effort.left.get() - 1);
        let mut state = S::clone(&snapshot);
        *state.choices() = Choices { prescribed, made: SmallVec::new() };
        let outcome = advance(&mut state);
        let Choices { prescribed, made } = std::mem::take(state.choices());
        for (depth, &(_, options)) in made.iter().enumerate().skip(prescribed.len()) {
            for answer in (1..options).rev() {
                open.push((snapshot.clone(), made[..depth].iter().map(|made| made.0).chain([answer]).collect()));
            }
        }
        match outcome {
            Ok(Progress::Paused) => open.push((Rc::new(state), SmallVec::new())),
            Ok(Progress::Done) => {
                found(state)?;
                weariness += PATIENCE / 4;
            }
            Err(stop) => {
                effort.cut.set(effort.cut.get() || stop == Stop::GaveUp);
                weariness += 1;
            }
        }
        if weariness >= PATIENCE && !open.is_empty() && outcome != Ok(Progress::Paused) {
            (weariness, jumps) = (0, jumps + 1);
            // Fibonacci hashing spreads the jumps evenly over the open choices.
            let elsewhere = open.remove((jumps.wrapping_mul(0x9e37_79b9) >> 16) as usize % open.len());
            open.push(elsewhere);
        }
    }
    Flow::Continue(())
}

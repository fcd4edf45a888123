//! A page of memory in which a worker says where it is, so that its parent knows what it died of.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use fathomline_interface::Table;
use memmap2::MmapRaw;

const CASE: usize = 0;
const STEP: usize = 1;
const FUNCTION: usize = 2;
const SLOTS: usize = 3;
const NO_FUNCTION: u32 = u32::MAX;

/// Set in a worker only.
static OURS: OnceLock<Progress> = OnceLock::new();

pub struct Progress(MmapRaw);

impl Progress {
    pub fn create(scratch: &Path) -> io::Result<Self> {
        std::fs::write(scratch.join("progress"), [0; SLOTS * size_of::<u32>()])?;
        Self::open(scratch).inspect(Self::reset)
    }

    fn open(scratch: &Path) -> io::Result<Self> {
        MmapRaw::map_raw(&File::options().read(true).write(true).open(scratch.join("progress"))?).map(Self)
    }

    /// From now on this process reports to the page in `scratch`.
    pub fn attach(scratch: &Path) -> io::Result<()> {
        Self::open(scratch).map(|page| drop(OURS.set(page)))
    }

    #[inline]
    fn slots(&self) -> &[AtomicU32; SLOTS] {
        // SAFETY: the mapping is aligned to a page, holds the slots, and is touched through these atomics alone.
        unsafe { &*self.0.as_ptr().cast() }
    }

    pub fn reset(&self) {
        self.slots().iter().zip([0, 0, NO_FUNCTION]).for_each(|(slot, value)| slot.store(value, Relaxed));
    }

    /// The case of the batch, and the step of that case.
    pub fn place(&self) -> (usize, usize) {
        (self.slots()[CASE].load(Relaxed) as usize, self.slots()[STEP].load(Relaxed) as usize)
    }

    /// The function of the interface that was called last.
    pub fn function(&self) -> Option<&'static str> {
        Table::SYMBOLS.get(self.slots()[FUNCTION].load(Relaxed) as usize).copied()
    }
}

#[inline]
fn report(slot: usize, value: u32) {
    if let Some(page) = OURS.get() {
        page.slots()[slot].store(value, Relaxed);
    }
}

pub fn begin_case(case: usize) {
    report(CASE, case as u32);
    begin_step(0);
}

pub fn begin_step(step: usize) {
    report(STEP, step as u32);
}

#[inline]
pub fn enter(function: u32) {
    report(FUNCTION, function);
}

pub fn function() -> u32 {
    OURS.get().map_or(NO_FUNCTION, |page| page.slots()[FUNCTION].load(Relaxed))
}

//! An input is a recipe as JSON. libFuzzer chooses which to keep, and the generator mutates them.

use fathomline_probe::{Detail, KernelSpec, Probe};
use fathomline_recipes::{Generator, Rng};

#[macro_export]
macro_rules! target {
    ($generator:ty = $open:expr) => {
        thread_local! {
            static HARNESS: std::cell::RefCell<$crate::Harness<$generator>> = $crate::Harness::new($open, $crate::subject()).into();
        }

        libfuzzer_sys::fuzz_target!(|data: &[u8]| HARNESS.with_borrow_mut(|harness| harness.compare(data)));

        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, limit: usize, seed: u32| {
            HARNESS.with_borrow_mut(|harness| harness.mutate(data, size, limit, seed))
        });
    };
}

/// The model, unless `FATHOMLINE_SUBJECT` names a shared library or a planted fault.
pub fn subject() -> KernelSpec {
    let named = std::env::var("FATHOMLINE_SUBJECT").map_or(Ok(KernelSpec::Model), |name| name.parse());
    named.unwrap_or_else(|cause| panic!("FATHOMLINE_SUBJECT: {cause}"))
}

pub struct Harness<G> {
    generator: G,
    kernels: [Probe; 2],
}

impl<G: Generator> Harness<G> {
    pub fn new(generator: G, subject: KernelSpec) -> Self {
        let open = |spec| Probe::open(&spec, &std::env::temp_dir()).unwrap_or_else(|cause| panic!("{cause}"));
        Self { generator, kernels: [subject, KernelSpec::Core].map(open) }
    }

    /// Panics on a difference.
    pub fn compare(&mut self, data: &[u8]) {
        // Each chain starts from genesis, so that a saved input fails by itself.
        self.generator.restart();
        let Some(case) = serde_json::from_slice(data).ok().and_then(|recipe| self.generator.build(&recipe)) else {
            return;
        };
        let [subject, core] = self.kernels.each_mut().map(|kernel| {
            let seen = kernel.observe(&case, Detail::Brief).expect("the temporary folder is usable");
            kernel.close_chain();
            seen
        });
        assert_eq!(subject.compare(&core).differences, [], "the subject differs from Bitcoin Core");
    }

    /// Replaces the first `size` bytes of `data` with another recipe, and gives its size.
    pub fn mutate(&mut self, data: &mut [u8], size: usize, limit: usize, seed: u32) -> usize {
        let mut rng = Rng::with_seed(seed.into());
        let mut recipe = self.generator.generate(&mut rng);
        if let Some(mut parent) = serde_json::from_slice(&data[..size]).ok().filter(|_| rng.bool()) {
            self.generator.mutate(&mut parent, &recipe, &mut rng);
            recipe = parent;
        }
        let json = serde_json::to_vec(&recipe).expect("a recipe is plain data");
        if json.len() > limit {
            return size.min(limit);
        }
        data[..json.len()].copy_from_slice(&json);
        json.len()
    }
}

//! The fixed cases get the answer from Bitcoin Core that their names end in.

use fathomline_probe::{Detail, KernelSpec, Probe};
use fathomline_recipes::Generator;
use fathomline_recipes::block::Blocks;
use fathomline_recipes::chain::Chains;
use fathomline_recipes::script::Scripts;

#[test]
fn core_answers_each_regression_case_as_its_name_says() {
    let scratch = tempfile::tempdir().unwrap();
    let mut core = Probe::open(&KernelSpec::Core, scratch.path()).unwrap();
    let generators =
        [Scripts::default().regressions(), Blocks::default().regressions(), Chains::new(None).unwrap().regressions()];
    assert!(generators.iter().all(|cases| !cases.is_empty()));
    for (name, case) in generators.concat() {
        let accepted = core.observe(&case, Detail::Brief).unwrap().accepted().unwrap();
        assert!(name.ends_with(if accepted { "accepted" } else { "refused" }), "{name}");
    }
}

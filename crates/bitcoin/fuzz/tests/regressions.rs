//! The fixed cases get the answer from Bitcoin Core that their names end in.

use fathomline_cases::Case;
use fathomline_probe::{Detail, KernelSpec, Probe};
use fathomline_recipes::Generator;
use fathomline_recipes::block::Blocks;
use fathomline_recipes::chain::Chains;
use fathomline_recipes::script::Scripts;

fn of(mut generator: impl Generator) -> Vec<(&'static str, Case)> {
    generator.regressions().into_iter().map(|fixed| (fixed.name, fixed.case)).collect()
}

#[test]
fn core_answers_each_regression_case_as_its_name_says() {
    let scratch = tempfile::tempdir().unwrap();
    let mut core = Probe::open(&KernelSpec::Core, scratch.path()).unwrap();
    let cases = [of(Scripts::default()), of(Blocks::default()), of(Chains::new(None).unwrap())];
    assert_eq!(cases.each_ref().map(Vec::len), [20, 8, 2]);
    for (name, case) in cases.concat() {
        let accepted = core.observe(&case, Detail::Brief).unwrap().accepted().unwrap();
        assert!(name.ends_with(if accepted { "accepted" } else { "refused" }), "{name}");
    }
}

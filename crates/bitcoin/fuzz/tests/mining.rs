//! A mined case stands or falls in Bitcoin Core's chain as it does alone, or no severity could be trusted.

use fathomline_cases::{Case, Step};
use fathomline_consensus::{Amount, Flags};
use fathomline_probe::{Detail, KernelSpec, Probe};
use fathomline_recipes::chain::Chains;
use fathomline_recipes::chain::delivery::header_of;
use fathomline_recipes::mining::{CoinSupply, Minable, Miner, minable_transaction};
use fathomline_recipes::script::Scripts;
use fathomline_recipes::tx::Transactions;
use fathomline_recipes::{Generator, Rng};

/// Gives how many of the cases could be mined, and checks the first few of each verdict on Core.
fn mined(cases: impl Iterator<Item = Option<Case>>) -> usize {
    let scratch = tempfile::tempdir().unwrap();
    let mut core = Probe::open(&KernelSpec::Core, scratch.path()).unwrap();
    let minable: Vec<_> = cases.flatten().filter_map(|case| Some((Minable::of(&case)?, case))).collect();
    for valid in [true, false] {
        let chosen: Vec<_> = minable.iter().filter(|(it, _)| it.valid == valid).take(25).collect();
        assert_eq!(chosen.len(), 25);
        for (minable, case) in chosen {
            let chain = core.observe(&Case::Chain(Miner::chain_around(minable)), Detail::Brief).unwrap();
            let (last, earlier) = chain.steps.split_last().unwrap();
            assert!(earlier.iter().all(|step| step.accepted() == Some(true)), "{case:?}");
            assert_eq!(
                [last.accepted(), core.observe(case, Detail::Brief).unwrap().accepted()],
                [Some(valid); 2],
                "{case:?}"
            );
        }
    }
    minable.len()
}

#[test]
fn nearly_every_spend_can_be_mined() {
    let (mut scripts, mut rng) = (Scripts::default(), Rng::with_seed(1));
    let spend = |_| scripts.generate(&mut rng).under(Flags::ALL).minable_case(&mut CoinSupply::default());
    assert!(mined((0..2000).map(spend)) >= 1900);
}

#[test]
fn transactions_can_be_mined() {
    let (mut transactions, mut rng) = (Transactions::default(), Rng::with_seed(1));
    let with_coins = |_| {
        Some(Case::Tx(
            minable_transaction(&transactions.generate(&mut rng).encode()?, &mut CoinSupply::default())?.into(),
        ))
    };
    assert!(mined((0..400).map(with_coins)) >= 100);
}

#[test]
fn spends_hold_only_amounts_that_a_chain_can_hold() {
    let (mut scripts, mut rng) = (Scripts::default(), Rng::with_seed(2));
    for _ in 0..2000 {
        let recipe = scripts.generate(&mut rng);
        let Some(Case::Script(case)) = scripts.build(&recipe) else { continue };
        assert!(case.spent.iter().all(|spent| spent.amount >= 0));
        assert!(case.spent.iter().map(|spent| spent.amount).sum::<i64>() <= Amount::SUPPLY.0);
    }
}

#[test]
fn every_block_that_core_accepts_is_dated_after_the_last_soft_fork() {
    const TAPROOT_ACTIVATION: u32 = 1_636_866_927;
    let scratch = tempfile::tempdir().unwrap();
    let mut core = Probe::open(&KernelSpec::Core, scratch.path()).unwrap();
    let (mut chains, mut rng, mut accepted) = (Chains::new(None).unwrap(), Rng::with_seed(3), 0);
    for _ in 0..40 {
        let recipe = chains.generate(&mut rng);
        let Some(case @ Case::Chain(chain)) = &chains.build(&recipe) else { continue };
        for (step, answers) in chain.steps.iter().zip(core.observe(case, Detail::Brief).unwrap().steps) {
            if matches!(step, Step::Block(_)) && answers.accepted() == Some(true) {
                assert!(header_of(step).unwrap().time > TAPROOT_ACTIVATION);
                accepted += 1;
            }
        }
    }
    assert!(accepted > 100);
}

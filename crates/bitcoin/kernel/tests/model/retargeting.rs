//! Rules for which no test can afford the proof of work: they are checked on headers that were never mined.

use std::sync::Arc;

use fathomline_consensus::chain::Entry;
use fathomline_consensus::pow::Bits;
use fathomline_consensus::{Amount, BlockHash, Flags, Header, Height, Network, Params, Plain, Rule, Time};

/// The last entry of a first period, whose blocks all state `bits` and have the time `first` until the last.
fn period(bits: u32, first: u32, last: u32, last_bits: u32) -> Arc<Entry> {
    let header = |height| match height {
        2015 => Header { time: last, bits: Bits(last_bits), ..Header::default() },
        _ => Header { time: first, bits: Bits(bits), ..Header::default() },
    };
    let add = |parent: Option<Arc<Entry>>, height| {
        Some(Arc::new(Entry::new(header(height), BlockHash::default(), parent.as_ref(), height)))
    };
    (0..2016).fold(None, add).unwrap()
}

/// The times and targets are those of mainnet's blocks, as Core's `pow_tests.cpp` gives them.
#[test]
fn mainnets_retargets_are_reproduced_with_both_clamps_and_the_limit() {
    for (first, last, bits, expected) in [
        (1_261_130_161, 1_262_152_739, 0x1d00_ffff, 0x1d00_d86a),
        (1_231_006_505, 1_233_061_996, 0x1d00_ffff, 0x1d00_ffff),
        (1_279_008_237, 1_279_297_671, 0x1c05_a3f4, 0x1c01_68fd),
        (1_263_163_443, 1_269_211_443, 0x1c38_7f6f, 0x1d00_e1fd),
    ] {
        let next = period(bits, first, last, bits).next_bits(Time(0), &Params::of(Network::Mainnet), &mut Plain);
        assert_eq!(next, Bits(expected));
    }
}

#[test]
fn an_easy_last_block_resets_testnet3_but_not_testnet4() {
    let end = period(0x1c00_ffff, 0, 14 * 24 * 3600, 0x1d00_ffff);
    let next = |network| end.next_bits(Time(0), &Params::of(network), &mut Plain);
    assert_eq!([Network::Testnet3, Network::Testnet4].map(next), [Bits(0x1d00_ffff), Bits(0x1c00_ffff)]);
}

#[test]
fn a_testnet_block_is_easy_from_1201_seconds_after_its_parent() {
    let (end, params) = (period(0x1c00_ffff, 0, 0, 0), Params::of(Network::Testnet3));
    let next = |time| end.parent().unwrap().next_bits(Time(time), &params, &mut Plain);
    assert_eq!([1200, 1201].map(next), [Bits(0x1c00_ffff), Bits(0x1d00_ffff)]);
}

#[test]
fn a_period_of_testnet4_starts_at_most_600_seconds_before_its_parent() {
    let (end, params) = (period(0x1d00_ffff, 0, 2_000_000, 0x1d00_ffff), Params::of(Network::Testnet4));
    let refusal = |time| {
        let header = Header { version: 4, time, bits: Bits(0x1d00_ffff), ..Header::default() };
        header.check_after(&end, Time(2_000_000), &params, &mut Plain).err().map(|refusal| refusal.rule)
    };
    assert_eq!([1_999_400, 1_999_399].map(refusal), [None, Some(Rule::HeaderNoTimeWarp)]);
}

#[test]
fn mainnets_subsidies_sum_to_just_under_21_million() {
    let params = Params::of(Network::Mainnet);
    let total: Amount = (0..100).map(|era| Amount(params.subsidy(Height(era * 210_000)).0 * 210_000)).sum();
    assert_eq!(total, Amount(2_099_999_997_690_000));
}

#[test]
fn each_genesis_block_has_its_networks_hash() {
    for network in [Network::Mainnet, Network::Testnet3, Network::Testnet4, Network::Signet, Network::Regtest] {
        assert_eq!(Params::of(network).genesis().hash(), Params::of(network).genesis_hash);
    }
}

#[test]
fn every_historical_height_and_hash_is_in_cores_source_for_its_network() {
    let read = |file| std::fs::read_to_string(crate::vectors::CORE_SOURCE.join(file)).unwrap();
    let (all_networks, validation) = (read("kernel/chainparams.cpp"), read("validation.cpp"));
    let networks = [Network::Mainnet, Network::Testnet3, Network::Testnet4, Network::Signet, Network::Regtest];
    for (params, source) in networks.map(Params::of).iter().zip(all_networks.split(": public CChainParams").skip(1)) {
        let at = params.activations;
        for (name, height) in
            [("BIP34", at.bip34), ("BIP65", at.bip65), ("BIP66", at.bip66), ("CSV", at.csv), ("Segwit", at.segwit)]
        {
            assert!(source.contains(&format!("{name}Height = {};", height.0)), "{name} on {:?}", params.network);
        }
        assert_eq!(source.matches("script_flag_exceptions").count(), params.script_exceptions.len());
        for (hash, flags) in params.script_exceptions {
            let spelt = if *flags == Flags::NONE { "NONE" } else { "P2SH | SCRIPT_VERIFY_WITNESS" };
            assert!(source.contains(&format!("{hash}\"}}, SCRIPT_VERIFY_{spelt})")), "{hash}");
        }
        assert!(params.bip34_block.iter().all(|hash| source.contains(&format!("BIP34Hash = uint256{{\"{hash}"))));
        assert!(params.repeated_coinbases.iter().all(|hash| validation.contains(&hash.to_string())));
    }
}

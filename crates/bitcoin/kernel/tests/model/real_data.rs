//! Every chain, header, block and vector in `../shared/data/bitcoin`.

use std::fs;

use fathomline_consensus::transaction::Draft;
use fathomline_consensus::wire::Reader;
use fathomline_consensus::{Block, Flags, Output, Plain, Transaction};
use fathomline_interface::{BlockValidationResult, ChainType};
use serde_json::Value;
use tempfile::tempdir;

use crate::support::data::{blocks_in, folder, spends_in};
use crate::support::{Kernel, Manager, Setup, call};
use crate::vectors::{bytes, flags, list};

#[test]
fn the_real_chains_connect_with_cores_callbacks_and_spent_outputs() {
    let Some(data) = folder() else { return };
    for (name, chain, height) in [
        ("mainnet-0-599", ChainType::MAINNET, 599),
        ("testnet3-0-400", ChainType::TESTNET, 400),
        ("signet-0-120", ChainType::SIGNET, 120),
    ] {
        let path = data.join(format!("chains/{name}.dat"));
        let file = fs::read(&path).unwrap();
        for imports in [false, true] {
            let [core, model] = [Kernel::core(), Kernel::model()].map(|kernel| {
                let folder = tempdir().unwrap();
                let manager =
                    Manager::open(kernel, folder.path(), Setup { chain, in_memory: true, ..Setup::REGTEST }).unwrap();
                if imports {
                    manager.import(&[&path]);
                } else {
                    blocks_in(&file).into_iter().for_each(|block| assert!(manager.submit_block(block).0));
                }
                assert_eq!(manager.height(), height, "{name}");
                (manager.heard(), (0..=height).map(|at| manager.read_spent(at)).collect::<Vec<_>>())
            });
            assert!(model == core, "{name}");
        }
    }
}

#[test]
fn a_signet_block_whose_solution_is_for_another_challenge_is_refused() {
    let Some(data) = folder() else { return };
    let (model, file) = (Kernel::model(), fs::read(data.join("chains/signet-0-120.dat")).unwrap());
    for (challenge, result) in [(0x00u8, BlockValidationResult::CONSENSUS), (0x51, BlockValidationResult::UNSET)] {
        let parameters = call!(model, chain_parameters_create_signet((&raw const challenge).cast(), 1));
        assert_eq!(model.block(blocks_in(&file)[1], parameters), Some(result));
        call!(model, chain_parameters_destroy(parameters));
    }
}

#[test]
fn the_real_headers_are_accepted_across_their_retargets() {
    let Some(data) = folder() else { return };
    for (name, chain, count) in [("mainnet", ChainType::MAINNET, 10_237), ("signet", ChainType::SIGNET, 2_016)] {
        let folder = tempdir().unwrap();
        let manager = Manager::open(Kernel::model(), folder.path(), Setup { chain, ..Setup::REGTEST }).unwrap();
        for header in fs::read(data.join(format!("headers/{name}.bin"))).unwrap().chunks(80) {
            assert_eq!(manager.submit_header(header), BlockValidationResult::UNSET);
        }
        assert_eq!(manager.best_header_height() + 1, count);
    }
}

#[test]
fn the_real_blocks_pass_and_so_do_all_their_inputs() {
    let Some(data) = folder() else { return };
    let (model, mut blocks, mut inputs) = (Kernel::model(), 0, 0);
    for path in data.join("blocks").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let Some(name) = path.file_name().unwrap().to_str().unwrap().strip_suffix(".raw") else { continue };
        let chain = if name.starts_with("mainnet") { ChainType::MAINNET } else { ChainType::TESTNET };
        let (raw, parameters) = (fs::read(&path).unwrap(), call!(model, chain_parameters_create(chain)));
        assert_eq!(model.block(&raw, parameters), Some(BlockValidationResult::UNSET), "{name}");
        call!(model, chain_parameters_destroy(parameters));
        let block = Block::parse(raw, &mut Plain).unwrap();
        assert_eq!(block.check_witnesses(true, &mut Plain), Ok(()), "{name}");
        blocks += 1;

        let Ok(spent) = fs::read(path.with_extension("spent")) else { continue };
        let flags = if name == "mainnet-300025" { Flags::P2SH | Flags::DERSIG } else { Flags::ALL };
        for (tx, spent) in spends_in(&block, &spent) {
            assert!(model.verify(tx.bytes(), &spent, 0..spent.len(), flags), "{name}: {tx:?}");
            inputs += spent.len();
        }
    }
    assert_eq!((blocks, inputs), (7, 7_972 + 3_604));
}

#[test]
fn the_taproot_spends_pass_and_fail_as_they_are_labelled() {
    let Some(data) = folder() else { return };
    let (model, mut counts) = (Kernel::model(), [0, 0]);
    for line in fs::read_to_string(data.join("vectors/taproot-ref.jsonl")).unwrap().lines() {
        let vector: Value = serde_json::from_str(line).unwrap();
        let mut tx = Draft::from(&Transaction::parse(&bytes(&vector["tx"]), &mut Plain).unwrap());
        let spent: Vec<_> = list(&vector["prevouts"]).iter().map(bytes).collect();
        let spent: Vec<_> =
            spent.iter().map(|spent| Output::read(&mut Reader::new(spent), &mut Plain).unwrap()).collect();
        let (index, (flags, _)) = (vector["index"].as_u64().unwrap() as usize, flags(&vector["flags"]));
        for (label, count) in ["success", "failure"].into_iter().zip(&mut counts) {
            let Some(spend) = vector.get(label) else { continue };
            tx.inputs[index].script = bytes(&spend["scriptSig"]);
            tx.inputs[index].witness = list(&spend["witness"]).iter().map(bytes).collect();
            let passes = model.verify(&tx.encode(), &spent, index..index + 1, flags);
            assert_eq!(passes, label == "success", "{}", vector["comment"]);
            *count += 1;
        }
    }
    assert_eq!(counts, [2_760, 2_483]);
}

//! Ownership, threads, and calls on which Core would abort.

use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use fathomline_consensus::{Check, Rule, Rules};
use fathomline_interface::*;
use tempfile::tempdir;

use crate::support::miner::{empty_chain, genesis};
use crate::support::{Kernel, Manager, Setup, bytes_of, call};

#[test]
fn copies_of_a_blocks_parts_outlive_the_block() {
    let (model, mined) = (Kernel::model(), genesis());
    let (bytes, coinbase) = (mined.block.bytes(), &mined.block.transactions()[0]);
    let block = call!(model, block_create(bytes.as_ptr().cast(), bytes.len()));
    let tx = call!(model, transaction_copy(call!(model, block_get_transaction_at(block, 0))));
    call!(model, block_destroy(block));
    assert_eq!(bytes_of(vec![], |to, data| call!(model, transaction_to_bytes(tx, to, data))), coinbase.bytes());

    let input = call!(model, transaction_input_copy(call!(model, transaction_get_input_at(tx, 0))));
    call!(model, transaction_destroy(tx));
    let _overwrites_what_was_freed = vec![vec![0xaa_u8; bytes.len() + 16]; 8];
    let script = bytes_of(vec![], |to, data| call!(model, transaction_input_get_script_sig(input, to, data)));
    assert_eq!(script, *coinbase.input(0).script);
    call!(model, transaction_input_destroy(input));
}

#[test]
fn a_misuse_on_which_core_aborts_is_answered_with_a_failure() {
    let (model, mined) = (Kernel::model(), genesis());
    let bytes = mined.block.transactions()[0].bytes();
    let tx = call!(model, transaction_create(bytes.as_ptr().cast(), bytes.len()));
    let script = call!(model, script_pubkey_create([0x51u8].as_ptr().cast(), 1));
    let verify = |index, flags| {
        call!(
            model,
            script_pubkey_verify(script, 0, tx, ptr::null(), index, ScriptVerificationFlags(flags), ptr::null_mut())
        )
    };
    assert_eq!([verify(0, 0), verify(1, 0), verify(0, 1 << 30)], [1, 0, 0]);
    assert!(call!(model, transaction_get_input_at(tx, 1)).is_null());
    assert!(call!(model, transaction_create(ptr::null(), 10)).is_null());
    assert!(call!(model, block_header_create(bytes.as_ptr().cast(), 79)).is_null());
    assert!(call!(model, chain_parameters_create(ChainType(9))).is_null());
    call!(model, script_pubkey_destroy(script));
    call!(model, transaction_destroy(tx));
}

#[test]
fn a_panic_inside_the_model_comes_out_as_a_failure() {
    #[derive(Default)]
    struct Panics;

    impl Rules for Panics {
        fn judge(&mut self, check: Check) -> bool {
            assert_ne!(check.rule, Rule::TxHasOutputs, "this panic is the test");
            check.passes()
        }
    }

    let panics = Kernel(Box::leak(Box::new(fathomline_kernel::table::<Panics>())));
    let mined = genesis();
    let bytes = mined.block.transactions()[0].bytes();
    assert!(Kernel::model().transaction(bytes, &mut vec![]).unwrap().1);
    assert!(!panics.transaction(bytes, &mut vec![]).unwrap().1);
}

#[test]
fn user_data_is_destroyed_once_when_its_last_owner_goes() {
    unsafe extern "C" fn count(counter: *mut c_void) {
        // SAFETY: the user data is the counter below.
        unsafe { &*counter.cast::<AtomicUsize>() }.fetch_add(1, Ordering::Relaxed);
    }
    let (model, destroyed) = (Kernel::model(), AtomicUsize::new(0));
    let user_data = ptr::from_ref(&destroyed).cast_mut().cast();
    let options = call!(model, context_options_create());
    let callbacks = ValidationInterfaceCallbacks { user_data, user_data_destroy: Some(count), ..Default::default() };
    call!(model, context_options_set_validation_interface(options, callbacks));
    let context = call!(model, context_create(options));
    let copy = call!(model, context_copy(context));
    call!(model, context_options_destroy(options));
    call!(model, context_destroy(context));
    assert_eq!(destroyed.load(Ordering::Relaxed), 0);
    call!(model, context_destroy(copy));
    assert_eq!(destroyed.load(Ordering::Relaxed), 1);
}

#[test]
fn threads_that_send_the_same_blocks_store_each_once() {
    let (model, folder, chain) = (Kernel::model(), tempdir().unwrap(), empty_chain(300));
    let manager = Manager::open(model, folder.path(), Setup { listens: false, ..Setup::REGTEST }).unwrap();
    let (address, stored) = (manager.handle.expose_provenance(), AtomicUsize::new(0));
    let send_all = || {
        let handle = ptr::with_exposed_provenance_mut(address);
        for mined in &chain[1..] {
            let (bytes, mut is_new) = (mined.block.bytes(), 0);
            let block = call!(model, block_create(bytes.as_ptr().cast(), bytes.len()));
            assert_eq!(call!(model, chainstate_manager_process_block(handle, block, &mut is_new)), 0);
            assert!(
                call!(model, chain_get_height(call!(model, chainstate_manager_get_active_chain(handle))))
                    >= mined.height as i32
            );
            stored.fetch_add(is_new as usize, Ordering::Relaxed);
            call!(model, block_destroy(block));
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(send_all)));
    assert_eq!((manager.height(), stored.into_inner()), (300, 300));
}

//! A chainstate manager that writes down its callbacks.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::ptr;

use fathomline_interface::*;

use super::{Kernel, bytes_of, call};

#[derive(Clone, Copy)]
pub struct Setup {
    pub chain: ChainType,
    pub in_memory: bool,
    pub wipe_tree: bool,
    pub wipe_coins: bool,
    pub workers: i32,
    pub listens: bool,
}

impl Setup {
    pub const REGTEST: Self = Self {
        chain: ChainType::REGTEST,
        in_memory: false,
        wipe_tree: false,
        wipe_coins: false,
        workers: 0,
        listens: true,
    };
}

pub struct Manager {
    pub kernel: Kernel,
    pub handle: *mut ChainstateManager,
    pub context: *mut Context,
    listener: Box<Listener>,
}

struct Listener {
    kernel: Kernel,
    chain: Cell<*const Chain>,
    heard: RefCell<Vec<String>>,
    reaction: RefCell<Option<Reaction>>,
}

type Reaction = Box<dyn FnMut(&str)>;

/// Notes a callback, with the height that the chain reports from inside it.
fn hear(data: *mut c_void, describe: impl FnOnce(Kernel) -> String) {
    // SAFETY: the user data is a listener, which outlives its manager.
    let Listener { kernel, chain, heard, reaction } = unsafe { &*data.cast::<Listener>() };
    let height = (!chain.get().is_null()).then(|| call!(kernel, chain_get_height(chain.get())));
    let line = format!("{} at {height:?}", describe(*kernel));
    heard.borrow_mut().push(line.clone());
    // What a reaction itself causes is only noted.
    if let Ok(Some(react)) = reaction.try_borrow_mut().as_deref_mut() {
        react(&line);
    }
}

fn hash_bytes(kernel: Kernel, hash: *const BlockHash) -> fathomline_consensus::BlockHash {
    let mut bytes = [0; 32];
    call!(kernel, block_hash_to_bytes(hash, bytes.as_mut_ptr()));
    fathomline_consensus::BlockHash(bytes)
}

fn name_of(kernel: Kernel, entry: *const BlockTreeEntry) -> fathomline_consensus::BlockHash {
    hash_bytes(kernel, call!(kernel, block_tree_entry_get_block_hash(entry)))
}

unsafe extern "C" fn on_checked(data: *mut c_void, block: *mut Block, state: *const BlockValidationState) {
    hear(data, |kernel| {
        let hash = call!(kernel, block_get_hash(block));
        let result = call!(kernel, block_validation_state_get_block_validation_result(state));
        let line = format!("checked {} {}", hash_bytes(kernel, hash), result.name().unwrap());
        call!(kernel, block_hash_destroy(hash));
        call!(kernel, block_destroy(block));
        line
    });
}

unsafe extern "C" fn on_block<const KIND: usize>(data: *mut c_void, block: *mut Block, entry: *const BlockTreeEntry) {
    hear(data, |kernel| {
        call!(kernel, block_destroy(block));
        format!("{} {}", ["admitted", "connected", "disconnected"][KIND], name_of(kernel, entry))
    });
}

unsafe extern "C" fn on_tip(data: *mut c_void, state: SynchronizationState, entry: *const BlockTreeEntry, _: f64) {
    hear(data, |kernel| format!("tip {} {state:?}", name_of(kernel, entry)));
}

unsafe extern "C" fn on_header(data: *mut c_void, state: SynchronizationState, height: i64, _: i64, presync: c_int) {
    hear(data, |_| format!("header {height} {state:?} {presync}"));
}

unsafe extern "C" fn on_warning(data: *mut c_void, warning: Warning, _: *const c_char, _: usize) {
    hear(data, |_| format!("warning {}", warning.name().unwrap()));
}

unsafe extern "C" fn on_calm(data: *mut c_void, warning: Warning) {
    hear(data, |_| format!("no warning {}", warning.name().unwrap()));
}

unsafe extern "C" fn on_fatal(data: *mut c_void, _: *const c_char, _: usize) {
    hear(data, |_| "fatal".into());
}

impl Manager {
    pub fn open(kernel: Kernel, folder: &Path, setup: Setup) -> Option<Self> {
        let (heard, reaction) = Default::default();
        let listener = Box::new(Listener { kernel, chain: Cell::new(ptr::null()), heard, reaction });
        let context = Self::context(kernel, setup, ptr::from_ref(&*listener).cast_mut().cast());
        let (data, blocks) = (folder.to_str().unwrap(), format!("{}/blocks", folder.display()));
        let (data_text, blocks_text) = (data.as_ptr().cast(), blocks.as_ptr().cast());
        let options =
            call!(kernel, chainstate_manager_options_create(context, data_text, data.len(), blocks_text, blocks.len()));
        call!(kernel, chainstate_manager_options_update_block_tree_db_in_memory(options, setup.in_memory.into()));
        call!(kernel, chainstate_manager_options_update_chainstate_db_in_memory(options, setup.in_memory.into()));
        call!(
            kernel,
            chainstate_manager_options_set_wipe_dbs(options, setup.wipe_tree.into(), setup.wipe_coins.into())
        );
        call!(kernel, chainstate_manager_options_set_worker_threads_num(options, setup.workers));
        let handle = call!(kernel, chainstate_manager_create(options));
        call!(kernel, chainstate_manager_options_destroy(options));
        let manager = Self { kernel, handle, context, listener };
        (!handle.is_null()).then(|| {
            manager.listener.chain.set(call!(kernel, chainstate_manager_get_active_chain(handle)));
            manager
        })
    }

    fn context(kernel: Kernel, setup: Setup, user_data: *mut c_void) -> *mut Context {
        let options = call!(kernel, context_options_create());
        let parameters = call!(kernel, chain_parameters_create(setup.chain));
        call!(kernel, context_options_set_chainparams(options, parameters));
        let validation = ValidationInterfaceCallbacks {
            user_data,
            user_data_destroy: None,
            block_checked: Some(on_checked),
            pow_valid_block: Some(on_block::<0>),
            block_connected: Some(on_block::<1>),
            block_disconnected: Some(on_block::<2>),
        };
        let notifications = NotificationInterfaceCallbacks {
            user_data,
            block_tip: Some(on_tip),
            header_tip: Some(on_header),
            warning_set: Some(on_warning),
            warning_unset: Some(on_calm),
            fatal_error: Some(on_fatal),
            ..NotificationInterfaceCallbacks::default()
        };
        if setup.listens {
            call!(kernel, context_options_set_validation_interface(options, validation));
            call!(kernel, context_options_set_notifications(options, notifications));
        }
        let context = call!(kernel, context_create(options));
        call!(kernel, chain_parameters_destroy(parameters));
        call!(kernel, context_options_destroy(options));
        context
    }

    /// The callbacks since this was last called.
    pub fn heard(&self) -> Vec<String> {
        self.listener.heard.take()
    }

    /// Runs `react` inside each later callback.
    pub fn react(&self, react: impl FnMut(&str) + 'static) {
        self.listener.reaction.replace(Some(Box::new(react)));
    }

    /// Whether the call succeeded, and whether the block was new.
    pub fn submit_block(&self, bytes: &[u8]) -> (bool, bool) {
        let (block, mut is_new) = (call!(self.kernel, block_create(bytes.as_ptr().cast(), bytes.len())), -1);
        assert!(!block.is_null());
        let status = call!(self.kernel, chainstate_manager_process_block(self.handle, block, &mut is_new));
        call!(self.kernel, block_destroy(block));
        (status == 0, is_new == 1)
    }

    pub fn submit_header(&self, bytes: &[u8]) -> BlockValidationResult {
        let header = call!(self.kernel, block_header_create(bytes.as_ptr().cast(), bytes.len()));
        let state = call!(self.kernel, chainstate_manager_process_block_header(self.handle, header));
        let result = call!(self.kernel, block_validation_state_get_block_validation_result(state));
        call!(self.kernel, block_validation_state_destroy(state));
        call!(self.kernel, block_header_destroy(header));
        result
    }

    pub fn import(&self, files: &[&Path]) {
        let texts = files.iter().map(|file| file.to_str().unwrap());
        let (mut texts, mut lens): (Vec<_>, Vec<_>) = texts.map(|text| (text.as_ptr().cast(), text.len())).unzip();
        let (texts, lens) = (texts.as_mut_ptr(), lens.as_mut_ptr());
        assert_eq!(call!(self.kernel, chainstate_manager_import_blocks(self.handle, texts, lens, files.len())), 0);
    }

    pub fn height(&self) -> i32 {
        call!(self.kernel, chain_get_height(self.listener.chain.get()))
    }

    pub fn best_header_height(&self) -> i32 {
        call!(
            self.kernel,
            block_tree_entry_get_height(call!(self.kernel, chainstate_manager_get_best_entry(self.handle)))
        )
    }

    pub fn entry_at(&self, height: i32) -> *const BlockTreeEntry {
        call!(self.kernel, chain_get_by_height(self.listener.chain.get(), height))
    }

    pub fn tip(&self) -> fathomline_consensus::BlockHash {
        name_of(self.kernel, self.entry_at(self.height()))
    }

    pub fn read_block(&self, height: i32) -> Option<Vec<u8>> {
        let block = call!(self.kernel, block_read(self.handle, self.entry_at(height)));
        (!block.is_null()).then(|| {
            let bytes = bytes_of(vec![], |writer, data| call!(self.kernel, block_to_bytes(block, writer, data)));
            call!(self.kernel, block_destroy(block));
            bytes
        })
    }

    /// Each coin that a block spent: its transaction's position, its height, origin, amount and script.
    pub fn read_spent(&self, height: i32) -> Vec<(usize, u32, bool, i64, Vec<u8>)> {
        let kernel = self.kernel;
        let spent = call!(kernel, block_spent_outputs_read(self.handle, self.entry_at(height)));
        assert!(!spent.is_null());
        let mut coins = vec![];
        for position in 0..call!(kernel, block_spent_outputs_count(spent)) {
            let of_tx = call!(kernel, block_spent_outputs_get_transaction_spent_outputs_at(spent, position));
            for index in 0..call!(kernel, transaction_spent_outputs_count(of_tx)) {
                let coin = call!(kernel, transaction_spent_outputs_get_coin_at(of_tx, index));
                let output = call!(kernel, coin_get_output(coin));
                let script = call!(kernel, transaction_output_get_script_pubkey(output));
                coins.push((
                    position,
                    call!(kernel, coin_confirmation_height(coin)),
                    call!(kernel, coin_is_coinbase(coin)) == 1,
                    call!(kernel, transaction_output_get_amount(output)),
                    bytes_of(vec![], |writer, data| call!(kernel, script_pubkey_to_bytes(script, writer, data))),
                ));
            }
        }
        call!(kernel, block_spent_outputs_destroy(spent));
        coins
    }
}

impl Drop for Manager {
    fn drop(&mut self) {
        self.listener.chain.set(ptr::null());
        if !self.handle.is_null() {
            call!(self.kernel, chainstate_manager_destroy(self.handle));
        }
        call!(self.kernel, context_destroy(self.context));
    }
}

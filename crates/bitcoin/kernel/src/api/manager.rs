//! The chainstate manager and its options.

use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use fathomline_consensus::Header;
use fathomline_consensus::chain::{Admission, Entry};
use fathomline_interface::{c_char, c_int};
use parking_lot::Mutex;

use super::{Api, BlockHandle, BlockState, SharedBlock};
use crate::Observer;
use crate::boundary::{self, Owned, Status, handles};
use crate::log::{info, logged};
use crate::node::{Context, Node, Options};

const MAX_WORKER_THREADS: c_int = 15;

pub struct ManagerOptions(Mutex<Options>);

handles!(ManagerOptions => ChainstateManagerOptions, Node => ChainstateManager);

/// The path ends at its first zero, which some callers count in its length.
///
/// # Safety
/// `text` points to `len` bytes.
unsafe fn path(text: *const c_char, len: usize) -> PathBuf {
    // SAFETY: by this function's contract.
    let bytes: &[u8] = unsafe { boundary::slice(text.cast(), len) };
    let bytes = std::ffi::CStr::from_bytes_until_nul(bytes).map_or(bytes, |text| text.to_bytes());
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

fn make_folder(path: PathBuf) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    fs::create_dir_all(&path).map(|()| path)
}

impl<R: Observer> Api<R> {
    pub unsafe fn chainstate_manager_options_create(
        context: &Arc<Context>,
        data: *const c_char,
        data_len: usize,
        blocks: *const c_char,
        blocks_len: usize,
    ) -> Option<Box<ManagerOptions>> {
        // SAFETY: the caller passes two texts with their lengths.
        let (data, blocks) = unsafe { (path(data, data_len), path(blocks, blocks_len)) };
        let data = logged("cannot make the data folder", make_folder(data))?;
        let blocks = logged("cannot make the blocks folder", make_folder(blocks))?;
        Some(Box::new(ManagerOptions(Mutex::new(Options::new(Arc::clone(context), data, blocks)))))
    }

    pub fn chainstate_manager_options_set_worker_threads_num(options: &ManagerOptions, threads: c_int) {
        options.0.lock().worker_threads = threads.clamp(0, MAX_WORKER_THREADS) as usize;
    }

    pub fn chainstate_manager_options_set_wipe_dbs(options: &ManagerOptions, tree: c_int, coins: c_int) -> Status {
        if tree == 1 && coins != 1 {
            info(format_args!("cannot wipe the block tree and keep the coins that belong to it"));
            return Status::FAILED;
        }
        let mut options = options.0.lock();
        (options.wipe_tree, options.wipe_coins) = (tree == 1, coins == 1);
        Status::of(true)
    }

    pub fn chainstate_manager_options_update_block_tree_db_in_memory(options: &ManagerOptions, in_memory: c_int) {
        options.0.lock().tree_in_memory = in_memory == 1;
    }

    pub fn chainstate_manager_options_update_chainstate_db_in_memory(options: &ManagerOptions, in_memory: c_int) {
        options.0.lock().coins_in_memory = in_memory == 1;
    }

    pub fn chainstate_manager_options_destroy(_: Owned<ManagerOptions>) {}

    pub fn chainstate_manager_create(options: &ManagerOptions) -> Option<Box<Node>> {
        let options = options.0.lock().clone();
        logged("cannot open the chain", Node::open::<R>(&options))
    }

    pub fn chainstate_manager_destroy(_: Owned<Node>) {}

    pub fn chainstate_manager_process_block_header(node: &Node, header: &Header) -> Option<Box<BlockState>> {
        node.submit_header::<R>(header).map(|verdict| Box::new(verdict.into()))
    }

    pub unsafe fn chainstate_manager_process_block(node: &Node, handle: &BlockHandle, is_new: *mut c_int) -> Status {
        let admission = node.receive_block::<R>(&handle.block);
        // SAFETY: the caller passes null or room for an int.
        unsafe { boundary::fill(is_new, (admission == Some(Admission::Stored)).into()) };
        let is_admitted = matches!(admission, Some(Admission::Stored | Admission::AlreadyKnown));
        Status::of(is_admitted && node.follow_up::<R>(&handle.block).is_some())
    }

    pub unsafe fn chainstate_manager_import_blocks(
        node: &Node,
        texts: *mut *const c_char,
        lens: *mut usize,
        count: usize,
    ) -> Status {
        // SAFETY: the caller passes `count` texts, each null or of the length beside it.
        let paths: Vec<PathBuf> = unsafe {
            let given = boundary::slice(texts, count).iter().zip(boundary::slice(lens, count));
            given.filter(|(text, _)| !text.is_null()).map(|(&text, &len)| path(text, len)).collect()
        };
        Status::of(node.import::<R>(&paths).is_some())
    }

    pub fn block_read(node: &Node, entry: &Entry) -> Option<Box<BlockHandle>> {
        node.read_block::<R>(entry).map(SharedBlock::handle)
    }
}

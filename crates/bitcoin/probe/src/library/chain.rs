//! Feeds blocks and headers to a chainstate manager, and reads its state after each.

use std::cell::Cell;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use fathomline_cases::Step;
use fathomline_interface::*;
use tempfile::TempDir;

use super::block::{self, hash_bytes, header_bytes};
use super::callbacks::{Events, Listener};
use super::handle::{CallError, Owned, Read, attempt, call, copied, lend, lent, owned, present, written};
use super::recorder::Recorder;
use super::signature::{self, HeaderSignature};
use super::spent;
use crate::field::Field;
use crate::{clock, trace};

/// A manager with what it needs. The fields are dropped in this order.
pub struct Node {
    manager: Owned<ChainstateManager>,
    _context: Owned<Context>,
    listener: Box<Listener>,
    _folder: TempDir,
    header_signature: HeaderSignature,
    /// The height at which the best header may be any of several.
    tied_at: Cell<Option<i32>>,
}

impl Node {
    pub fn open(
        kernel: &Table,
        parameters: *const ChainParameters,
        folder: TempDir,
        header_signature: HeaderSignature,
        threaded: bool,
    ) -> Read<Self> {
        let listener = Listener::new(kernel);
        let options = owned!(kernel.context_options_create(), context_options_destroy);
        call!(kernel.context_options_set_chainparams(options.get(), parameters));
        // A kernel without callbacks is still compared on the rest.
        let _ = attempt(|| {
            Ok(call!(kernel.context_options_set_validation_interface(options.get(), listener.validation())))
        });
        let _ =
            attempt(|| Ok(call!(kernel.context_options_set_notifications(options.get(), listener.notifications()))));
        let context = owned!(kernel.context_create(options.get()), context_destroy);
        let context = copied!(kernel.context_copy(context.get()), context_destroy).unwrap_or(context);
        let manager = create_manager(kernel, &context, folder.path(), threaded)?;
        listener.take();
        Ok(Self { manager, _context: context, listener, _folder: folder, header_signature, tied_at: Cell::default() })
    }

    pub fn manager(&self) -> *mut ChainstateManager {
        self.manager.get()
    }

    /// [`CallError::Missing`] means that the kernel could not be given the step.
    pub fn observe(&self, kernel: &Table, step: &Step, recorder: &mut Recorder) -> Read {
        let (Step::Block(bytes) | Step::Header(bytes)) = step else {
            return self.observe_clock(kernel, step, recorder);
        };
        let header = bytes.first_chunk::<80>();
        let mut stored = false;
        let events = if let Step::Block(_) = step {
            let block = match recorder.created(Field::Parsed, block::parse(kernel, bytes)) {
                Err(CallError::Failed) => return Ok(()),
                block => block?,
            };
            let mut new = 0;
            let status = call!(kernel.chainstate_manager_process_block(self.manager(), block.get(), &raw mut new));
            let events = self.listener.take();
            stored = status == 0 && new != 0;
            recorder.answers.set_code(Field::Status, status);
            recorder.answers.set_code(Field::New, new);
            read_verdict(kernel, status, &events, recorder);
            events
        } else {
            let Some(header) = header else { return Ok(()) };
            read_header_verdict(kernel, self.submit_header(kernel, header), recorder)?;
            self.listener.take()
        };
        trace::pause();
        self.read_callbacks(kernel, &events, recorder);
        self.read_tips(kernel, &events, recorder);
        if let Some(header) = header {
            self.read_entry(kernel, &clock::header_hash(header), stored, recorder);
        }
        spent::read(
            kernel,
            self.manager(),
            &events.connected.iter().map(|&(_, entry)| entry).collect::<Vec<_>>(),
            recorder,
        );
        Ok(())
    }

    /// Only the verdict is read, because each kernel gets a header of its own.
    fn observe_clock(&self, kernel: &Table, step: &Step, recorder: &mut Recorder) -> Read {
        if let Step::HeaderAheadOfClock(ahead) = *step
            && attempt(|| Ok(call!(kernel.chain_get_height(self.chain(kernel)?)))).is_ok_and(|height| height > 0)
            && let Some(state) = clock::submit_ahead(ahead, |header| self.submit_header(kernel, header))
        {
            // The chain stays the same for a kernel that takes no headers.
            let _ = read_header_verdict(kernel, state, recorder);
            self.listener.take();
        }
        Ok(())
    }

    fn submit_header(&self, kernel: &Table, header: &[u8; 80]) -> Read<Owned<BlockValidationState>> {
        let header = parse_header(kernel, header)?;
        match self.header_signature {
            HeaderSignature::ReturnsState => Ok(owned!(
                kernel.chainstate_manager_process_block_header(self.manager(), header.get()),
                block_validation_state_destroy
            )),
            HeaderSignature::FillsState => {
                let state = block::new_state(kernel)?;
                signature::process_header_with_state(kernel, self.manager(), header.get(), state.get())?;
                Ok(state)
            }
            HeaderSignature::Unknown => Err(CallError::Missing),
        }
    }

    fn chain(&self, kernel: &Table) -> Read<*const Chain> {
        Ok(lent!(kernel.chainstate_manager_get_active_chain(self.manager())))
    }

    fn read_callbacks(&self, kernel: &Table, events: &Events, recorder: &mut Recorder) {
        if kernel.context_options_set_validation_interface.is_some() && reads_block_hashes(kernel) {
            recorder.list(Field::Checked, |items| {
                events.checked.iter().try_for_each(|&(hash, mode, result)| {
                    items.bytes(&hash?);
                    items.number(mode?.0);
                    items.number(result?.0);
                    Ok(())
                })
            });
            let connected: Vec<_> = events.connected.iter().map(|&(hash, _)| hash).collect();
            for (field, hashes) in [
                (Field::Announced, &events.announced),
                (Field::Disconnected, &events.disconnected),
                (Field::Connected, &connected),
            ] {
                recorder.list(field, |items| hashes.iter().try_for_each(|hash| hash.map(|hash| items.bytes(&hash))));
            }
        }
        if kernel.context_options_set_notifications.is_some() {
            recorder.answers.set_code(Field::Errors, events.errors);
            recorder.list(Field::TipNotices, |items| {
                events.tips.iter().try_for_each(|&tip| entry_hash(kernel, tip).map(|hash| items.bytes(&hash)))
            });
        }
    }

    fn read_tips(&self, kernel: &Table, events: &Events, recorder: &mut Recorder) {
        let height = attempt(|| Ok(call!(kernel.chain_get_height(self.chain(kernel)?))));
        recorder.number(Field::Height, || height);
        let tip = attempt(|| entry_hash(kernel, call!(kernel.chain_get_by_height(self.chain(kernel)?, height?))));
        recorder.bytes(Field::Tip, || tip);

        let best = attempt(|| Ok(lent!(kernel.chainstate_manager_get_best_entry(self.manager()))));
        let best_hash = attempt(|| entry_hash(kernel, best?));
        let best_height = attempt(|| Ok(call!(kernel.block_tree_entry_get_height(best?))));
        recorder.number(Field::BestHeight, || best_height);
        // After a refusal Core seeks the best header anew in a hash map, so that chance decides between equals.
        if recorder.answers.accepted() != Some(true) && best_hash != tip {
            self.tied_at.set(best_height.ok());
        }
        if best_height.is_ok_and(|height| self.tied_at.get().is_none_or(|tied| height > tied)) {
            recorder.bytes(Field::BestHeader, || best_hash);
            if kernel.context_options_set_notifications.is_some() {
                recorder.list(Field::HeaderNotices, |items| {
                    events
                        .header_tips
                        .iter()
                        .flat_map(|&(height, time)| [height, time])
                        .for_each(|number| items.number(number));
                    Ok(())
                });
            }
        }
    }

    fn read_entry(&self, kernel: &Table, hash: &[u8; 32], stored: bool, recorder: &mut Recorder) {
        let entry = attempt(|| {
            let hash = owned!(kernel.block_hash_create(hash.as_ptr()), block_hash_destroy);
            let hash = copied!(kernel.block_hash_copy(hash.get()), block_hash_destroy).unwrap_or(hash);
            Ok(lent!(kernel.chainstate_manager_get_block_tree_entry_by_hash(self.manager(), hash.get())))
        });
        recorder.list(Field::Indexed, |items| {
            items.number(call!(kernel.block_tree_entry_get_height(entry?)));
            items.number(call!(kernel.chain_contains(self.chain(kernel)?, entry?)) != 0);
            Ok(())
        });
        let Ok(entry) = entry else { return };
        recorder.list(Field::Ancestry, |items| {
            items.bytes(&header_bytes(
                kernel,
                owned!(kernel.block_tree_entry_get_block_header(entry), block_header_destroy).get(),
            )?);
            items.bytes(&entry_hash(kernel, call!(kernel.block_tree_entry_get_previous(entry)))?);
            // The hash picks the height, so that a campaign asks for ancestors at every distance.
            let heights = call!(kernel.block_tree_entry_get_height(entry)).max(0) + 1;
            let height = i32::from(u16::from_le_bytes([hash[0], hash[1]])) % heights;
            let ancestor = lent!(kernel.block_tree_entry_get_ancestor(entry, height));
            items.bytes(&entry_hash(kernel, ancestor)?);
            items.number(call!(kernel.block_tree_entry_equals(entry, ancestor)) != 0);
            items.number(call!(kernel.chain_contains(self.chain(kernel)?, ancestor)) != 0);
            let active = height.min(call!(kernel.chain_get_height(self.chain(kernel)?)));
            items.bytes(&entry_hash(kernel, call!(kernel.chain_get_by_height(self.chain(kernel)?, active)))?);
            let hash_of = |entry| Ok(lent!(kernel.block_tree_entry_get_block_hash(entry)));
            items.number(call!(kernel.block_hash_equals(hash_of(entry)?, hash_of(ancestor)?)) != 0);
            Ok(())
        });
        if stored {
            recorder.bytes(Field::Stored, || {
                let block = owned!(kernel.block_read(self.manager(), entry), block_destroy);
                Ok(written!(kernel.block_to_bytes(block.get())))
            });
        }
    }
}

fn create_manager(
    kernel: &Table,
    context: &Owned<Context>,
    folder: &Path,
    threaded: bool,
) -> Read<Owned<ChainstateManager>> {
    let blocks = folder.join("blocks");
    let (data, blocks) = (folder.as_os_str().as_bytes(), blocks.as_os_str().as_bytes());
    let options = owned!(
        kernel.chainstate_manager_options_create(
            context.get(),
            data.as_ptr().cast(),
            data.len(),
            blocks.as_ptr().cast(),
            blocks.len()
        ),
        chainstate_manager_options_destroy
    );
    if threaded {
        let _ = attempt(|| Ok(call!(kernel.chainstate_manager_options_set_worker_threads_num(options.get(), 1))));
    }
    // These only save time.
    let _ = attempt(|| Ok(call!(kernel.chainstate_manager_options_update_block_tree_db_in_memory(options.get(), 1))));
    let _ = attempt(|| Ok(call!(kernel.chainstate_manager_options_update_chainstate_db_in_memory(options.get(), 1))));
    Ok(owned!(kernel.chainstate_manager_create(options.get()), chainstate_manager_destroy))
}

pub fn parse_header(kernel: &Table, header: &[u8; 80]) -> Read<Owned<BlockHeader>> {
    lend(header, |bytes, len| Ok(owned!(kernel.block_header_create(bytes, len), block_header_destroy)))
}

fn reads_block_hashes(kernel: &Table) -> bool {
    kernel.block_get_hash.is_some() && kernel.block_hash_to_bytes.is_some()
}

fn entry_hash(kernel: &Table, entry: *const BlockTreeEntry) -> Read<[u8; 32]> {
    hash_bytes(kernel, lent!(kernel.block_tree_entry_get_block_hash(present(entry)?)))
}

/// A block that fails when it is connected still gives status 0, so its verdict lies in the callback.
fn read_verdict(kernel: &Table, status: c_int, events: &Events, recorder: &mut Recorder) {
    if kernel.context_options_set_validation_interface.is_none()
        || kernel.block_validation_state_get_validation_mode.is_none()
    {
        return;
    }
    let refusal = events.checked.iter().find(|(_, mode, _)| *mode != Ok(ValidationMode::VALID));
    recorder.answers.set_code(Field::Accepted, status == 0 && refusal.is_none());
    if let Some(&(_, mode, result)) = refusal {
        recorder.code(Field::Mode, || Ok(mode?.0));
        recorder.code(Field::BlockResult, || Ok(result?.0));
    }
}

fn read_header_verdict(kernel: &Table, state: Read<Owned<BlockValidationState>>, recorder: &mut Recorder) -> Read {
    match state {
        Ok(state) => {
            recorder.code(Field::Accepted, || Ok(block::mode(kernel, state.get())? == ValidationMode::VALID));
            block::read_state(kernel, state.get(), recorder);
        }
        Err(CallError::Failed) => {
            recorder.answers.set_code(Field::Accepted, 0);
            recorder.answers.set_code(Field::Mode, ValidationMode::INTERNAL_ERROR.0);
        }
        Err(CallError::Missing) => return Err(CallError::Missing),
    }
    Ok(())
}

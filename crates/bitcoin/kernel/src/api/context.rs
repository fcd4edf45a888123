//! Chain parameters and contexts.

use std::sync::Arc;

use fathomline_consensus::{Network, Params};
use fathomline_interface::{ChainType, NotificationInterfaceCallbacks, ValidationInterfaceCallbacks, c_void};
use parking_lot::Mutex;

use super::{Api, copy_and_destroy};
use crate::Observer;
use crate::boundary::{self, Owned, Status, handles};
use crate::callbacks::{Notifications, Validation};
use crate::node::{Context, Settings};

#[derive(Clone)]
pub struct ChainParameters(Params);

#[derive(Default)]
pub struct ContextOptions(Mutex<Settings>);

handles! {
    ChainParameters => ChainParameters,
    Params => ConsensusParams,
    ContextOptions => ContextOptions,
    Arc<Context> => Context,
}

impl<R: Observer> Api<R> {
    copy_and_destroy!(ChainParameters: chain_parameters_copy, chain_parameters_destroy;);
    copy_and_destroy!(Arc<Context>: context_copy, context_destroy;);

    pub fn chain_parameters_create(chain: ChainType) -> Option<Box<ChainParameters>> {
        let network = match chain {
            ChainType::MAINNET => Network::Mainnet,
            ChainType::TESTNET => Network::Testnet3,
            ChainType::TESTNET_4 => Network::Testnet4,
            ChainType::SIGNET => Network::Signet,
            ChainType::REGTEST => Network::Regtest,
            _ => return None,
        };
        Some(Box::new(ChainParameters(Params::of(network))))
    }

    pub unsafe fn chain_parameters_create_signet(challenge: *const c_void, len: usize) -> Box<ChainParameters> {
        // SAFETY: the caller passes `len` bytes.
        Box::new(ChainParameters(Params::signet(unsafe { boundary::slice(challenge.cast(), len) })))
    }

    pub fn chain_parameters_get_consensus_params(parameters: &ChainParameters) -> &Params {
        &parameters.0
    }

    pub fn context_options_create() -> Box<ContextOptions> {
        Box::default()
    }

    pub fn context_options_set_chainparams(options: &ContextOptions, parameters: &ChainParameters) {
        options.0.lock().params = parameters.0.clone();
    }

    pub unsafe fn context_options_set_notifications(options: &ContextOptions, with: NotificationInterfaceCallbacks) {
        // SAFETY: the caller's callbacks accept the caller's data.
        options.0.lock().notifications = Arc::new(unsafe { Notifications::new(with) });
    }

    pub unsafe fn context_options_set_validation_interface(
        options: &ContextOptions,
        with: ValidationInterfaceCallbacks,
    ) {
        // SAFETY: the caller's callbacks accept the caller's data.
        options.0.lock().validation = Arc::new(unsafe { Validation::new(with) });
    }

    pub fn context_options_destroy(_: Owned<ContextOptions>) {}

    #[expect(clippy::redundant_allocation, reason = "the box is the C handle, and its copies share the value")]
    pub fn context_create(options: Option<&ContextOptions>) -> Box<Arc<Context>> {
        Box::new(Arc::new(Context::new(options.map_or_else(Settings::default, |options| options.0.lock().clone()))))
    }

    pub fn context_interrupt(context: &Arc<Context>) -> Status {
        context.interrupt();
        Status::of(true)
    }
}

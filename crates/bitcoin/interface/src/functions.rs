//! The one list of the interface's functions, in the header's order and without their `btck_` prefix.

/// Calls the macro `$then` with the signature of every function. The types of this crate must be in scope.
#[macro_export]
macro_rules! with_functions {
    ($then:path) => {
        $then! {
            fn tx_validation_state_create() -> *mut TxValidationState;
            fn tx_validation_state_get_validation_mode(state: *const TxValidationState) -> ValidationMode;
            fn tx_validation_state_get_tx_validation_result(state: *const TxValidationState) -> TxValidationResult;
            fn tx_validation_state_destroy(state: *mut TxValidationState);
            fn transaction_create(bytes: *const c_void, len: usize) -> *mut Transaction;
            fn transaction_copy(tx: *const Transaction) -> *mut Transaction;
            fn transaction_to_bytes(tx: *const Transaction, writer: WriteBytes, user_data: *mut c_void) -> c_int;
            fn transaction_count_outputs(tx: *const Transaction) -> usize;
            fn transaction_get_output_at(tx: *const Transaction, output_index: usize) -> *const TransactionOutput;
            fn transaction_get_input_at(tx: *const Transaction, input_index: usize) -> *const TransactionInput;
            fn transaction_count_inputs(tx: *const Transaction) -> usize;
            fn transaction_get_locktime(tx: *const Transaction) -> u32;
            fn transaction_get_txid(tx: *const Transaction) -> *const Txid;
            fn transaction_check(tx: *const Transaction, state: *mut TxValidationState) -> c_int;
            fn transaction_destroy(tx: *mut Transaction);
            fn precomputed_transaction_data_create(
                tx_to: *const Transaction, spent_outputs: *mut *const TransactionOutput, spent_outputs_len: usize
            ) -> *mut PrecomputedTransactionData;
            fn precomputed_transaction_data_copy(
                precomputed: *const PrecomputedTransactionData
            ) -> *mut PrecomputedTransactionData;
            fn precomputed_transaction_data_destroy(precomputed: *mut PrecomputedTransactionData);
            fn script_pubkey_create(script: *const c_void, len: usize) -> *mut ScriptPubkey;
            fn script_pubkey_copy(script: *const ScriptPubkey) -> *mut ScriptPubkey;
            fn script_pubkey_verify(
                script: *const ScriptPubkey,
                amount: i64,
                tx_to: *const Transaction,
                precomputed: *const PrecomputedTransactionData,
                input_index: c_uint,
                flags: ScriptVerificationFlags,
                status: *mut ScriptVerifyStatus
            ) -> c_int;
            fn script_pubkey_to_bytes(script: *const ScriptPubkey, writer: WriteBytes, user_data: *mut c_void) -> c_int;
            fn script_pubkey_destroy(script: *mut ScriptPubkey);
            fn transaction_output_create(script: *const ScriptPubkey, amount: i64) -> *mut TransactionOutput;
            fn transaction_output_get_script_pubkey(output: *const TransactionOutput) -> *const ScriptPubkey;
            fn transaction_output_get_amount(output: *const TransactionOutput) -> i64;
            fn transaction_output_copy(output: *const TransactionOutput) -> *mut TransactionOutput;
            fn transaction_output_destroy(output: *mut TransactionOutput);
            fn logging_disable();
            fn logging_set_options(options: LoggingOptions);
            fn logging_set_level_category(category: LogCategory, level: LogLevel);
            fn logging_enable_category(category: LogCategory);
            fn logging_disable_category(category: LogCategory);
            fn logging_connection_create(
                log_callback: LogCallback, user_data: *mut c_void, destroy: Option<DestroyCallback>
            ) -> *mut LoggingConnection;
            fn logging_connection_destroy(logging_connection: *mut LoggingConnection);
            fn chain_parameters_create(chain_type: ChainType) -> *mut ChainParameters;
            fn chain_parameters_create_signet(challenge: *const c_void, challenge_len: usize) -> *mut ChainParameters;
            fn chain_parameters_copy(parameters: *const ChainParameters) -> *mut ChainParameters;
            fn chain_parameters_get_consensus_params(parameters: *const ChainParameters) -> *const ConsensusParams;
            fn chain_parameters_destroy(parameters: *mut ChainParameters);
            fn context_options_create() -> *mut ContextOptions;
            fn context_options_set_chainparams(options: *mut ContextOptions, parameters: *const ChainParameters);
            fn context_options_set_notifications(
                options: *mut ContextOptions, notifications: NotificationInterfaceCallbacks
            );
            fn context_options_set_validation_interface(
                options: *mut ContextOptions, callbacks: ValidationInterfaceCallbacks
            );
            fn context_options_destroy(options: *mut ContextOptions);
            fn context_create(options: *const ContextOptions) -> *mut Context;
            fn context_copy(context: *const Context) -> *mut Context;
            fn context_interrupt(context: *mut Context) -> c_int;
            fn context_destroy(context: *mut Context);
            fn block_tree_entry_get_previous(entry: *const BlockTreeEntry) -> *const BlockTreeEntry;
            fn block_tree_entry_get_block_header(entry: *const BlockTreeEntry) -> *mut BlockHeader;
            fn block_tree_entry_get_height(entry: *const BlockTreeEntry) -> i32;
            fn block_tree_entry_get_block_hash(entry: *const BlockTreeEntry) -> *const BlockHash;
            fn block_tree_entry_equals(entry1: *const BlockTreeEntry, entry2: *const BlockTreeEntry) -> c_int;
            fn block_tree_entry_get_ancestor(entry: *const BlockTreeEntry, height: i32) -> *const BlockTreeEntry;
            fn chainstate_manager_options_create(
                context: *const Context,
                data_directory: *const c_char,
                data_directory_len: usize,
                blocks_directory: *const c_char,
                blocks_directory_len: usize
            ) -> *mut ChainstateManagerOptions;
            fn chainstate_manager_options_set_worker_threads_num(
                options: *mut ChainstateManagerOptions, worker_threads: c_int
            );
            fn chainstate_manager_options_set_wipe_dbs(
                options: *mut ChainstateManagerOptions, wipe_block_tree_db: c_int, wipe_chainstate_db: c_int
            ) -> c_int;
            fn chainstate_manager_options_update_block_tree_db_in_memory(
                options: *mut ChainstateManagerOptions, in_memory: c_int
            );
            fn chainstate_manager_options_update_chainstate_db_in_memory(
                options: *mut ChainstateManagerOptions, in_memory: c_int
            );
            fn chainstate_manager_options_destroy(options: *mut ChainstateManagerOptions);
            fn chainstate_manager_create(options: *const ChainstateManagerOptions) -> *mut ChainstateManager;
            fn chainstate_manager_get_best_entry(manager: *const ChainstateManager) -> *const BlockTreeEntry;
            fn chainstate_manager_process_block_header(
                manager: *mut ChainstateManager, header: *const BlockHeader
            ) -> *mut BlockValidationState;
            fn chainstate_manager_import_blocks(
                manager: *mut ChainstateManager, paths: *mut *const c_char, lens: *mut usize, count: usize
            ) -> c_int;
            fn chainstate_manager_process_block(
                manager: *mut ChainstateManager, block: *const Block, new_block: *mut c_int
            ) -> c_int;
            fn chainstate_manager_get_active_chain(manager: *const ChainstateManager) -> *const Chain;
            fn chainstate_manager_get_block_tree_entry_by_hash(
                manager: *const ChainstateManager, hash: *const BlockHash
            ) -> *const BlockTreeEntry;
            fn chainstate_manager_destroy(manager: *mut ChainstateManager);
            fn block_read(manager: *const ChainstateManager, entry: *const BlockTreeEntry) -> *mut Block;
            fn block_create(bytes: *const c_void, len: usize) -> *mut Block;
            fn block_copy(block: *const Block) -> *mut Block;
            fn block_check(
                block: *const Block,
                consensus_params: *const ConsensusParams,
                flags: BlockCheckFlags,
                state: *mut BlockValidationState
            ) -> c_int;
            fn block_count_transactions(block: *const Block) -> usize;
            fn block_get_transaction_at(block: *const Block, index: usize) -> *const Transaction;
            fn block_get_header(block: *const Block) -> *mut BlockHeader;
            fn block_get_hash(block: *const Block) -> *mut BlockHash;
            fn block_to_bytes(block: *const Block, writer: WriteBytes, user_data: *mut c_void) -> c_int;
            fn block_destroy(block: *mut Block);
            fn block_validation_state_create() -> *mut BlockValidationState;
            fn block_validation_state_get_validation_mode(state: *const BlockValidationState) -> ValidationMode;
            fn block_validation_state_get_block_validation_result(
                state: *const BlockValidationState
            ) -> BlockValidationResult;
            fn block_validation_state_copy(state: *const BlockValidationState) -> *mut BlockValidationState;
            fn block_validation_state_destroy(state: *mut BlockValidationState);
            fn chain_get_height(chain: *const Chain) -> i32;
            fn chain_get_by_height(chain: *const Chain, block_height: i32) -> *const BlockTreeEntry;
            fn chain_contains(chain: *const Chain, entry: *const BlockTreeEntry) -> c_int;
            fn block_spent_outputs_read(
                manager: *const ChainstateManager, entry: *const BlockTreeEntry
            ) -> *mut BlockSpentOutputs;
            fn block_spent_outputs_copy(spent: *const BlockSpentOutputs) -> *mut BlockSpentOutputs;
            fn block_spent_outputs_count(spent: *const BlockSpentOutputs) -> usize;
            fn block_spent_outputs_get_transaction_spent_outputs_at(
                spent: *const BlockSpentOutputs, index: usize
            ) -> *const TransactionSpentOutputs;
            fn block_spent_outputs_destroy(spent: *mut BlockSpentOutputs);
            fn transaction_spent_outputs_copy(spent: *const TransactionSpentOutputs) -> *mut TransactionSpentOutputs;
            fn transaction_spent_outputs_count(spent: *const TransactionSpentOutputs) -> usize;
            fn transaction_spent_outputs_get_coin_at(
                spent: *const TransactionSpentOutputs, coin_index: usize
            ) -> *const Coin;
            fn transaction_spent_outputs_destroy(spent: *mut TransactionSpentOutputs);
            fn transaction_input_copy(input: *const TransactionInput) -> *mut TransactionInput;
            fn transaction_input_get_out_point(input: *const TransactionInput) -> *const TransactionOutPoint;
            fn transaction_input_get_sequence(input: *const TransactionInput) -> u32;
            fn transaction_input_get_witness_stack(input: *const TransactionInput) -> *const WitnessStack;
            fn transaction_input_get_script_sig(
                input: *const TransactionInput, writer: WriteBytes, user_data: *mut c_void
            ) -> c_int;
            fn transaction_input_destroy(input: *mut TransactionInput);
            fn witness_stack_count_items(witness: *const WitnessStack) -> usize;
            fn witness_stack_get_item_at(
                witness: *const WitnessStack, index: usize, writer: WriteBytes, user_data: *mut c_void
            ) -> c_int;
            fn witness_stack_copy(witness: *const WitnessStack) -> *mut WitnessStack;
            fn witness_stack_destroy(witness: *mut WitnessStack);
            fn transaction_out_point_copy(out_point: *const TransactionOutPoint) -> *mut TransactionOutPoint;
            fn transaction_out_point_get_index(out_point: *const TransactionOutPoint) -> u32;
            fn transaction_out_point_get_txid(out_point: *const TransactionOutPoint) -> *const Txid;
            fn transaction_out_point_destroy(out_point: *mut TransactionOutPoint);
            fn txid_copy(txid: *const Txid) -> *mut Txid;
            fn txid_equals(txid1: *const Txid, txid2: *const Txid) -> c_int;
            fn txid_to_bytes(txid: *const Txid, output: *mut u8);
            fn txid_destroy(txid: *mut Txid);
            fn coin_copy(coin: *const Coin) -> *mut Coin;
            fn coin_confirmation_height(coin: *const Coin) -> u32;
            fn coin_is_coinbase(coin: *const Coin) -> c_int;
            fn coin_get_output(coin: *const Coin) -> *const TransactionOutput;
            fn coin_destroy(coin: *mut Coin);
            fn block_hash_create(hash: *const u8) -> *mut BlockHash;
            fn block_hash_equals(hash1: *const BlockHash, hash2: *const BlockHash) -> c_int;
            fn block_hash_copy(hash: *const BlockHash) -> *mut BlockHash;
            fn block_hash_to_bytes(hash: *const BlockHash, output: *mut u8);
            fn block_hash_destroy(hash: *mut BlockHash);
            fn block_header_create(bytes: *const c_void, len: usize) -> *mut BlockHeader;
            fn block_header_copy(header: *const BlockHeader) -> *mut BlockHeader;
            fn block_header_get_hash(header: *const BlockHeader) -> *mut BlockHash;
            fn block_header_get_prev_hash(header: *const BlockHeader) -> *const BlockHash;
            fn block_header_get_timestamp(header: *const BlockHeader) -> u32;
            fn block_header_get_bits(header: *const BlockHeader) -> u32;
            fn block_header_get_version(header: *const BlockHeader) -> i32;
            fn block_header_get_nonce(header: *const BlockHeader) -> u32;
            fn block_header_to_bytes(header: *const BlockHeader, output: *mut u8) -> c_int;
            fn block_header_destroy(header: *mut BlockHeader);
        }
    };
}

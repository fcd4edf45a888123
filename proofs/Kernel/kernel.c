/* The Lean specification behind Bitcoin Core's kernel interface. Exports.lean has the other half.
   Core's own header is included, so the compiler checks every signature. */
#define _GNU_SOURCE
#define BITCOINKERNEL_BUILD
#include <kernel/bitcoinkernel.h>

#include "runtime.h"

#define SPEC(Result, name) IMPORT(Result, spec_##name, (lean_object* argument), (argument))

#define COPY_AND_DESTROY(Type, name)                                                                \
    btck_##Type* btck_##name##_copy(const btck_##Type* handle) { IN_LEAN; return retained(handle); } \
    void btck_##name##_destroy(btck_##Type* handle) { IN_LEAN; if (handle) lean_dec((lean_object*)handle); }

#define PARSER(Type, name)                                      \
    SPEC(lean_object*, name);                                   \
    btck_##Type* btck_##name(const void* bytes, size_t length) \
    { IN_LEAN; return unwrapped(spec_##name(byte_array(bytes, length))); }

/* Lean has one representation for signed and unsigned numbers. */
#define NUMBER(Result, Unsigned, Type, name) \
    SPEC(Unsigned, name);                    \
    Result btck_##name(const btck_##Type* handle) { IN_LEAN; return (Result)spec_##name(retained(handle)); }

#define OWNED_PART(Part, Type, name) \
    SPEC(lean_object*, name);        \
    btck_##Part* btck_##name(const btck_##Type* handle) { IN_LEAN; return (void*)spec_##name(retained(handle)); }

#define LENT_PART(Part, Type, name) \
    SPEC(lean_object*, name);       \
    const btck_##Part* btck_##name(const btck_##Type* handle) { IN_LEAN; return lent(spec_##name(retained(handle))); }

#define ARRAY(Item, Type, array, count, at)                                    \
    SPEC(lean_object*, array);                                                 \
    size_t btck_##count(const btck_##Type* handle)                             \
    { IN_LEAN; return lean_array_size(lent(spec_##array(retained(handle)))); } \
    const btck_##Item* btck_##at(const btck_##Type* handle, size_t index)      \
    { IN_LEAN; return item_at(lent(spec_##array(retained(handle))), index); }

#define WRITER(Type, name)                                                              \
    SPEC(lean_object*, name);                                                           \
    int btck_##name(const btck_##Type* handle, btck_WriteBytes writer, void* user_data) \
    { IN_LEAN; return write_bytes(spec_##name(retained(handle)), writer, user_data); }

#define HASH(Type, name)                                                             \
    COPY_AND_DESTROY(Type, name)                                                     \
    void btck_##name##_to_bytes(const btck_##Type* hash, unsigned char output[32]) \
    { IN_LEAN; move_bytes(spec_hash_to_bytes(retained(hash)), output); }

SPEC(lean_object*, hash_to_bytes);

static int write_bytes(lean_object* bytes, btck_WriteBytes writer, void* user_data)
{
    int failed = writer(lean_sarray_cptr(bytes), lean_sarray_size(bytes), user_data);
    lean_dec(bytes);
    return failed ? -1 : 0;
}

/* Validation states. Zero is the unset result of a valid one. */

#define STATE(Kind, kind)                                                                                        \
    struct btck_##Kind##ValidationState { btck_##Kind##ValidationResult result; };                               \
    btck_##Kind##ValidationState* btck_##kind##_validation_state_create(void)                                    \
    { return calloc(1, sizeof(btck_##Kind##ValidationState)); }                                                  \
    void btck_##kind##_validation_state_destroy(btck_##Kind##ValidationState* state) { free(state); }            \
    btck_ValidationMode btck_##kind##_validation_state_get_validation_mode(const btck_##Kind##ValidationState* state) \
    { return state->result ? btck_ValidationMode_INVALID : btck_ValidationMode_VALID; }                          \
    btck_##Kind##ValidationResult btck_##kind##_validation_state_get_##kind##_validation_result(                 \
        const btck_##Kind##ValidationState* state) { return state->result; }

STATE(Tx, tx)
STATE(Block, block)

btck_BlockValidationState* btck_block_validation_state_copy(const btck_BlockValidationState* state)
{
    btck_BlockValidationState* copy = btck_block_validation_state_create();
    if (copy) *copy = *state;
    return copy;
}

/* Transactions */

PARSER(Transaction, transaction_create)
COPY_AND_DESTROY(Transaction, transaction)
WRITER(Transaction, transaction_to_bytes)
LENT_PART(Txid, Transaction, transaction_get_txid)
NUMBER(uint32_t, uint32_t, Transaction, transaction_get_locktime)
ARRAY(TransactionInput, Transaction, transaction_inputs, transaction_count_inputs, transaction_get_input_at)
ARRAY(TransactionOutput, Transaction, transaction_outputs, transaction_count_outputs, transaction_get_output_at)
HASH(Txid, txid)

IMPORT(uint8_t, spec_txid_equals, (lean_object* a, lean_object* b), (a, b))
int btck_txid_equals(const btck_Txid* a, const btck_Txid* b)
{
    IN_LEAN;
    return spec_txid_equals(retained(a), retained(b));
}

SPEC(uint8_t, transaction_check);
int btck_transaction_check(const btck_Transaction* tx, btck_TxValidationState* state)
{
    IN_LEAN;
    bool valid = spec_transaction_check(retained(tx));
    state->result = valid ? btck_TxValidationResult_UNSET : btck_TxValidationResult_CONSENSUS;
    return valid;
}

COPY_AND_DESTROY(TransactionInput, transaction_input)
LENT_PART(TransactionOutPoint, TransactionInput, transaction_input_get_out_point)
LENT_PART(WitnessStack, TransactionInput, transaction_input_get_witness_stack)
NUMBER(uint32_t, uint32_t, TransactionInput, transaction_input_get_sequence)
WRITER(TransactionInput, transaction_input_get_script_sig)

COPY_AND_DESTROY(TransactionOutPoint, transaction_out_point)
LENT_PART(Txid, TransactionOutPoint, transaction_out_point_get_txid)
NUMBER(uint32_t, uint32_t, TransactionOutPoint, transaction_out_point_get_index)

COPY_AND_DESTROY(TransactionOutput, transaction_output)
LENT_PART(ScriptPubkey, TransactionOutput, transaction_output_get_script_pubkey)
NUMBER(int64_t, uint64_t, TransactionOutput, transaction_output_get_amount)

COPY_AND_DESTROY(ScriptPubkey, script_pubkey)
WRITER(ScriptPubkey, script_pubkey_to_bytes)

COPY_AND_DESTROY(WitnessStack, witness_stack)

size_t btck_witness_stack_count_items(const btck_WitnessStack* witness)
{
    IN_LEAN;
    return lean_array_size((lean_object*)witness);
}

/* An item is a byte array, as a script is. */
int btck_witness_stack_get_item_at(const btck_WitnessStack* witness, size_t index, btck_WriteBytes writer, void* user_data)
{
    IN_LEAN;
    return btck_script_pubkey_to_bytes(item_at(witness, index), writer, user_data);
}

/* Scripts */

btck_ScriptPubkey* btck_script_pubkey_create(const void* bytes, size_t length)
{
    IN_LEAN;
    return (void*)byte_array(bytes, length);
}

IMPORT(lean_object*, spec_transaction_output_create, (lean_object* script, uint64_t amount), (script, amount))
btck_TransactionOutput* btck_transaction_output_create(const btck_ScriptPubkey* script, int64_t amount)
{
    IN_LEAN;
    return (void*)spec_transaction_output_create(retained(script), (uint64_t)amount);
}

COPY_AND_DESTROY(PrecomputedTransactionData, precomputed_transaction_data)

SPEC(lean_object*, no_outputs);
IMPORT(lean_object*, spec_add_output, (lean_object* outputs, lean_object* output), (outputs, output))
btck_PrecomputedTransactionData* btck_precomputed_transaction_data_create(
    const btck_Transaction* tx, const btck_TransactionOutput** spent, size_t count)
{
    IN_LEAN;
    (void)tx;
    lean_object* outputs = spec_no_outputs(lean_box(0));
    for (size_t i = 0; spent && i < count; i++) outputs = spec_add_output(outputs, retained(spent[i]));
    return (void*)outputs;
}

IMPORT(uint8_t, spec_script_status, (lean_object* spent, uint32_t flags), (spent, flags))
IMPORT(uint8_t, spec_script_verify,
       (lean_object* coin, lean_object* tx, lean_object* spent, uint32_t index, uint32_t flags),
       (coin, tx, spent, index, flags))
int btck_script_pubkey_verify(const btck_ScriptPubkey* script, int64_t amount, const btck_Transaction* tx,
                              const btck_PrecomputedTransactionData* precomputed, unsigned int index,
                              btck_ScriptVerificationFlags flags, btck_ScriptVerifyStatus* status)
{
    IN_LEAN;
    lean_object* spent = precomputed ? retained(precomputed) : spec_no_outputs(lean_box(0));
    btck_ScriptVerifyStatus found = spec_script_status(retained(spent), flags);
    if (status) *status = found;
    if (found != btck_ScriptVerifyStatus_OK) {
        lean_dec(spent);
        return 0;
    }
    lean_object* coin = spec_transaction_output_create(retained(script), (uint64_t)amount);
    return spec_script_verify(coin, retained(tx), spent, index, flags);
}

/* Networks. One Lean object is both the chain's and the consensus parameters. */

COPY_AND_DESTROY(ChainParameters, chain_parameters)

IMPORT(lean_object*, spec_chain_parameters_create, (uint8_t chain_type), (chain_type))
btck_ChainParameters* btck_chain_parameters_create(btck_ChainType chain_type)
{
    IN_LEAN;
    return unwrapped(spec_chain_parameters_create(chain_type));
}

SPEC(lean_object*, chain_parameters_create_signet);
btck_ChainParameters* btck_chain_parameters_create_signet(const void* challenge, size_t length)
{
    IN_LEAN;
    return (void*)spec_chain_parameters_create_signet(byte_array(challenge, length));
}

const btck_ConsensusParams* btck_chain_parameters_get_consensus_params(const btck_ChainParameters* parameters)
{
    return (const btck_ConsensusParams*)parameters;
}

/* Blocks */

PARSER(Block, block_create)
COPY_AND_DESTROY(Block, block)
WRITER(Block, block_to_bytes)
OWNED_PART(BlockHash, Block, block_get_hash)
OWNED_PART(BlockHeader, Block, block_get_header)
ARRAY(Transaction, Block, block_transactions, block_count_transactions, block_get_transaction_at)
HASH(BlockHash, block_hash)

IMPORT(uint32_t, spec_block_check, (lean_object* block, lean_object* network, uint8_t work, uint8_t merkle),
       (block, network, work, merkle))
int btck_block_check(const btck_Block* block, const btck_ConsensusParams* network, btck_BlockCheckFlags flags,
                     btck_BlockValidationState* state)
{
    IN_LEAN;
    bool work = flags & btck_BlockCheckFlags_POW, merkle = flags & btck_BlockCheckFlags_MERKLE;
    state->result = spec_block_check(retained(block), retained(network), work, merkle);
    return state->result == btck_BlockValidationResult_UNSET;
}

COPY_AND_DESTROY(BlockHeader, block_header)
OWNED_PART(BlockHash, BlockHeader, block_header_get_hash)
LENT_PART(BlockHash, BlockHeader, block_header_get_prev_hash)
NUMBER(int32_t, uint32_t, BlockHeader, block_header_get_version)
NUMBER(uint32_t, uint32_t, BlockHeader, block_header_get_timestamp)
NUMBER(uint32_t, uint32_t, BlockHeader, block_header_get_bits)
NUMBER(uint32_t, uint32_t, BlockHeader, block_header_get_nonce)

SPEC(lean_object*, block_header_to_bytes);
int btck_block_header_to_bytes(const btck_BlockHeader* header, unsigned char output[80])
{
    IN_LEAN;
    move_bytes(spec_block_header_to_bytes(retained(header)), output);
    return 0;
}

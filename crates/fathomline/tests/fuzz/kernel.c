// A kernel for tests: the model's library with the faults that $FAULTS names.
// Linked against that library, it offers all the rest. Unlinked and with -DPARTIAL, it has nine functions.
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void *model(const char *name) {
    static void *library;
    if (!library) library = dlopen(MODEL, RTLD_NOW);
    return dlsym(library, name);
}

#define REAL(result, name, ...) ((result(*)(__VA_ARGS__))model("btck_" #name))

static int has(const char *fault) {
    const char *faults = getenv("FAULTS");
    return faults && strstr(faults, fault);
}

// True in the first process that asks, and never again.
static int once(void) { return mkdir("happened", 0700) == 0; }

static uint32_t locktime(const void *tx) { return REAL(uint32_t, transaction_get_locktime, const void *)(tx); }

void *btck_transaction_create(const void *bytes, size_t length) {
    if (has("noisy")) {
        puts("chatter");
        fputs("chatter\n", stderr);
        fflush(stdout);
        getchar();
    }
    return REAL(void *, transaction_create, const void *, size_t)(bytes, length);
}

static uint32_t sequence(const void *tx, size_t at) {
    void *input = REAL(void *, transaction_get_input_at, const void *, size_t)(tx, at);
    return REAL(uint32_t, transaction_input_get_sequence, void *)(input);
}

// Each rung is one mutation away from the last, and the model's feedback rewards none of them.
static int climbs(const void *tx) {
    if (REAL(size_t, transaction_count_inputs, const void *)(tx) != 3) return 0;
    if (locktime(tx) % 2 == 0) return 0;
    if (sequence(tx, 0) % 2) return 0;
    if (sequence(tx, 1) % 2 || sequence(tx, 1) == sequence(tx, 0)) return 0;
    return sequence(tx, 2) % 2 == 0 && sequence(tx, 2) != sequence(tx, 1);
}

int btck_transaction_check(const void *tx, void *state) {
    int stale = has("stale") && REAL(uint8_t, tx_validation_state_get_validation_mode, void *)(state) != 0;
    int strikes = 499999999 <= locktime(tx) && locktime(tx) <= 500000001;
    if (strikes) {
        if (has("segv")) raise(SIGSEGV);
        if (has("exit")) exit(0);
        while (has("hang")) pause();
        while (has("greedy")) {
            char *volatile taken = malloc(1 << 24);
            memset(taken, 1, 1 << 24);
            usleep(1000);
        }
    }
    if (has("slow-once") && once()) sleep(600);
    if (has("ladder") && climbs(tx)) return 0;
    void *checked = stale ? REAL(void *, tx_validation_state_create, void)() : state;
    int valid = REAL(int, transaction_check, const void *, void *)(tx, checked);
    if (has("verdict") && strikes) return 0;
    if (has("second-output") && REAL(size_t, transaction_count_outputs, const void *)(tx) == 2) return 0;
    return valid;
}

#ifdef PARTIAL
#define FORWARD(result, name) \
    result btck_##name(void *a, void *b, void *c) { return REAL(result, name, void *, void *, void *)(a, b, c); }

FORWARD(void *, transaction_copy)
FORWARD(int, transaction_to_bytes)
FORWARD(void *, transaction_destroy)
FORWARD(void *, tx_validation_state_create)
FORWARD(void *, tx_validation_state_destroy)
FORWARD(uint8_t, tx_validation_state_get_validation_mode)
FORWARD(uint32_t, tx_validation_state_get_tx_validation_result)
#else
uint32_t btck_transaction_get_locktime(const void *tx) { return locktime(tx) + (has("getter") ? 1 : 0); }

int btck_script_pubkey_verify(void *script, int64_t amount, void *tx, void *data, unsigned input, unsigned flags,
                              uint8_t *status) {
    if (has("needs-status")) *(volatile uint8_t *)status = 0;
    return REAL(int, script_pubkey_verify, void *, int64_t, void *, void *, unsigned, unsigned, uint8_t *)(
        script, amount, tx, data, input, flags, status);
}

static const void *passed_in_part;

int btck_block_check(const void *block, const void *parameters, uint32_t flags, void *state) {
    if (has("remembers") && block == passed_in_part) flags = 0;
    int valid = REAL(int, block_check, const void *, const void *, uint32_t, void *)(block, parameters, flags, state);
    if (valid) passed_in_part = block;
    return valid;
}

void btck_block_destroy(void *block) {
    if (block == passed_in_part) passed_in_part = NULL;
    REAL(void, block_destroy, void *)(block);
}

static int reorganised;

void *btck_chainstate_manager_create(const void *options) {
    static int opened;
    reorganised = 0;
    if (has("never-opens") || (has("full-once") && opened++ && once())) return NULL;
    return REAL(void *, chainstate_manager_create, const void *)(options);
}

// After a reorganisation it fails in two unlike ways, as a kernel with a damaged coin set does.
static int process_with_bad_undo(void *manager, const void *block, int *new_block) {
    size_t transactions = REAL(size_t, block_count_transactions, const void *)(block);
    if (reorganised && transactions == 2) abort();
    if (reorganised && transactions > 2) return -1;
    const void *chain = REAL(void *, chainstate_manager_get_active_chain, void *)(manager);
    int32_t height = REAL(int32_t, chain_get_height, const void *)(chain);
    const void *tip = REAL(void *, chain_get_by_height, const void *, int32_t)(chain, height);
    int status = REAL(int, chainstate_manager_process_block, void *, const void *, int *)(manager, block, new_block);
    chain = REAL(void *, chainstate_manager_get_active_chain, void *)(manager);
    reorganised |= !REAL(int, chain_contains, const void *, const void *)(chain, tip);
    return status;
}

int btck_chainstate_manager_process_block(void *manager, const void *block, int *new_block) {
    if (has("bad-undo")) return process_with_bad_undo(manager, block, new_block);
    if (has("eighth-block")) {
        const void *chain = REAL(void *, chainstate_manager_get_active_chain, void *)(manager);
        if (REAL(int32_t, chain_get_height, const void *)(chain) == 7) abort();
    }
    return REAL(int, chainstate_manager_process_block, void *, const void *, int *)(manager, block, new_block);
}

// With the fault, a signature that no revision has had: it returns a status, and takes no state.
intptr_t btck_chainstate_manager_process_block_header(void *manager, const void *header) {
    void *state = REAL(void *, chainstate_manager_process_block_header, void *, const void *)(manager, header);
    // The result MISSING_PREV.
    if (has("orphan") && REAL(uint32_t, block_validation_state_get_block_validation_result, void *)(state) == 5) {
        raise(SIGSEGV);
    }
    return has("signature") ? 0 : (intptr_t)state;
}
#endif

// A kernel for tests: the model's library with the faults that $FAULTS names.
// Linked against that library, it offers all the rest. Unlinked and with -DPARTIAL, it has nine functions.
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

int btck_transaction_check(const void *tx, void *state) {
    int stale = has("stale") && REAL(uint8_t, tx_validation_state_get_validation_mode, void *)(state) != 0;
    if (locktime(tx) == 500000000) {
        if (has("segv")) raise(SIGSEGV);
        if (has("exit")) exit(0);
        while (has("hang")) pause();
        while (has("greedy")) {
            char *volatile taken = malloc(1 << 24);
            memset(taken, 1, 1 << 24);
            usleep(1000);
        }
    }
    void *checked = stale ? REAL(void *, tx_validation_state_create, void)() : state;
    int valid = REAL(int, transaction_check, const void *, void *)(tx, checked);
    if (has("verdict") && locktime(tx) == 500000000) return 0;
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

int btck_chainstate_manager_process_block(void *manager, const void *block, int *new_block) {
    if (has("eighth-block")) {
        const void *chain = REAL(void *, chainstate_manager_get_active_chain, void *)(manager);
        if (REAL(int32_t, chain_get_height, const void *)(chain) == 7) abort();
    }
    return REAL(int, chainstate_manager_process_block, void *, const void *, int *)(manager, block, new_block);
}

// With the fault, a signature that no revision has had: it returns a status, and takes no state.
intptr_t btck_chainstate_manager_process_block_header(void *manager, const void *header) {
    void *state = REAL(void *, chainstate_manager_process_block_header, void *, const void *)(manager, header);
    return has("signature") ? 0 : (intptr_t)state;
}
#endif

/* Calling Lean from C. Every handle is a Lean object, and a Lean function consumes its arguments. */
#include <dlfcn.h>
#include <lean/lean.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The compiled specification, which the Makefile names in COMPILED_SPEC. It is opened in a linker
   namespace of its own: Lean's runtime may need a newer libstdc++ than the caller has loaded. */
static void* compiled_spec;

static void* loaded(void* address)
{
    if (address) return address;
    fprintf(stderr, "libspec_kernel: %s\nRun `make proofs` to build it again.\n", dlerror());
    abort();
}

/* Defines a function that calls the one of the same name in that namespace. */
#define IMPORT(Result, name, parameters, arguments)                       \
    Result name parameters                                                \
    {                                                                     \
        static Result(*imported) parameters;                              \
        if (!imported) imported = loaded(dlsym(compiled_spec, #name));    \
        return imported arguments;                                        \
    }

IMPORT(void, lean_initialize_runtime_module, (void), ())
IMPORT(void, lean_initialize_thread, (void), ())
IMPORT(lean_object*, initialize_fathomline_Kernel_Exports, (uint8_t builtin), (builtin))
/* What the inline functions of lean.h call. */
IMPORT(lean_object*, lean_alloc_object, (size_t size), (size))
IMPORT(void, lean_dec_ref_cold, (lean_object* object), (object))
void lean_internal_panic_overflow(void) { abort(); }

static void attach_thread(void)
{
    /* The namespace has its own C library, whose character tables this thread still lacks. */
    locale_t (*use_locale)(locale_t) = loaded(dlsym(compiled_spec, "uselocale"));
    use_locale(LC_GLOBAL_LOCALE);
    lean_initialize_thread();
}

static void start(void)
{
    /* Lean's runtime takes these signals over, but they are the caller's. */
    enum { TAKEN = 3 };
    const int taken[TAKEN] = {SIGSEGV, SIGBUS, SIGPIPE};
    struct sigaction callers[TAKEN];
    for (int i = 0; i < TAKEN; i++) sigaction(taken[i], NULL, &callers[i]);
    compiled_spec = loaded(dlmopen(LM_ID_NEWLM, COMPILED_SPEC, RTLD_NOW));
    lean_initialize_runtime_module();
    if (!lean_io_result_is_ok(initialize_fathomline_Kernel_Exports(1))) abort();
    for (int i = 0; i < TAKEN; i++) sigaction(taken[i], &callers[i], NULL);
}

/* Lean counts references without atomics, so one thread at a time may touch its objects.
   The lock is recursive because a writer callback may call back in. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static int enter(void)
{
    static _Thread_local bool attached;
    pthread_mutex_lock(&lock);
    if (!compiled_spec) start();
    else if (!attached) attach_thread();
    attached = true;
    return 0;
}

static void leave(int* guard)
{
    (void)guard;
    pthread_mutex_unlock(&lock);
}

/* Holds the lock to the end of the enclosing function. */
#define IN_LEAN __attribute__((cleanup(leave), unused)) int guard = enter()

static void* retained(const void* handle)
{
    lean_inc((lean_object*)handle);
    return (void*)handle;
}

/* For an object that the handle it came from keeps alive. */
static void* lent(lean_object* part)
{
    lean_dec(part);
    return part;
}

/* The value of an `Option`, or null. */
static void* unwrapped(lean_object* option)
{
    if (lean_is_scalar(option)) return NULL;
    void* value = retained(lean_ctor_get(option, 0));
    lean_dec(option);
    return value;
}

static lean_object* byte_array(const void* bytes, size_t length)
{
    lean_object* array = lean_alloc_sarray(1, length, length);
    if (length) memcpy(lean_sarray_cptr(array), bytes, length);
    return array;
}

static void move_bytes(lean_object* array, unsigned char* output)
{
    memcpy(output, lean_sarray_cptr(array), lean_sarray_size(array));
    lean_dec(array);
}

/* An index out of range is the caller's fault, and Bitcoin Core aborts on it too. */
static void* item_at(const void* array, size_t index)
{
    if (index >= lean_array_size((lean_object*)array)) abort();
    return lean_array_get_core((lean_object*)array, index);
}

#include "lua/sandbox.h"

#include "core/base/os/signals.h"

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <setjmp.h>
#include <string.h>

enum {
    HOOK_INSTRUCTIONS = 1000,
    LOCATE_EVERY_BYTES = 1 << 16,
    LOCATE_MAX_LEVELS = 100,
    /* How long the hook gets to notice that time is up, before the timer's handler jumps. */
    GRACE_NANOSECONDS = 200000000,
};

enum stop {
    STOP_NONE,
    STOP_TIME,
    STOP_MEMORY,
    STOP_REQUESTED,
};

/* Precedes each of Lua's allocations, in a ring. */
struct allocation {
    struct allocation *previous, *next;
};

struct sandbox {
    lua_State *state;
    void *context;
    GPtrArray *files; /* interned paths */
    source_site last_site;

    struct allocation blocks;
    uint64_t used_bytes, memory_bytes;
    uint64_t unlocated_bytes; /* allocated since the hook last ran */
    size_t refused_size;      /* nonzero until Lua has collected its garbage and asked again */

    double seconds, seconds_left;
    volatile sig_atomic_t expired;
    volatile sig_atomic_t shielded; /* inside the allocator or a native */

    sigjmp_buf exit;
    volatile sig_atomic_t stop; /* enum stop */
    struct error stop_error;
};

static source_site site_of(unsigned file, int line)
{
    return (source_site)file << 32 | (uint32_t)line;
}

struct sandbox *sandbox_of(lua_State *L)
{
    void *sandbox = NULL;
    lua_getallocf(L, &sandbox);
    return sandbox;
}

void *sandbox_context(lua_State *L)
{
    return sandbox_of(L)->context;
}

unsigned sandbox_add_file(struct sandbox *sandbox, const char *path)
{
    g_ptr_array_add(sandbox->files, (void *)g_intern_string(path));
    return sandbox->files->len - 1;
}

const char *sandbox_site_file(const struct sandbox *sandbox, source_site site)
{
    return g_ptr_array_index(sandbox->files, site >> 32);
}

static bool locate_in_thread(lua_State *L, guint file_count, source_site *site)
{
    const GPtrArray *files = sandbox_of(L)->files;
    lua_Debug frame;
    for (int level = 0; level < LOCATE_MAX_LEVELS && lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "S", &frame);
        for (guint file = 0; frame.source[0] == '@' && file < file_count; file++) {
            if (strcmp(frame.source + 1, g_ptr_array_index(files, file)) == 0) {
                lua_getinfo(L, "l", &frame);
                *site = site_of(file, frame.currentline);
                return true;
            }
        }
    }
    return false;
}

source_site sandbox_locate(lua_State *L, bool scenario_only)
{
    struct sandbox *sandbox = sandbox_of(L);
    guint file_count = scenario_only ? 1 : sandbox->files->len;
    source_site site = scenario_only ? site_of(0, 1) : sandbox->last_site;
    if (!locate_in_thread(L, file_count, &site))
        locate_in_thread(sandbox->state, file_count, &site);
    if (!scenario_only)
        sandbox->last_site = site;
    return site;
}

static _Noreturn void leave(struct sandbox *sandbox, enum stop stop)
{
    sandbox->shielded++;
    sandbox->stop = stop;
    siglongjmp(sandbox->exit, 1);
}

/* Notes the line, for the message of a limit. A coroutine keeps the hook that it inherits, since a
 * signal's handler cannot tell which one is running. */
static void on_instructions(lua_State *L, lua_Debug *frame G_GNUC_UNUSED)
{
    struct sandbox *sandbox = sandbox_of(L);
    if (L == sandbox->state)
        lua_sethook(L, NULL, 0, 0);
    sandbox->unlocated_bytes = 0;
    sandbox_locate(L, false);
    if (sandbox->expired)
        leave(sandbox, STOP_TIME);
}

/* Any hook slows every instruction, so it is set only for one call. Lua allows this anywhere. */
static void request_hook(const struct sandbox *sandbox)
{
    if (sandbox->state && !lua_gethookmask(sandbox->state))
        lua_sethook(sandbox->state, on_instructions, LUA_MASKCOUNT, HOOK_INSTRUCTIONS);
}

static void *resize_block(struct sandbox *sandbox, void *memory, size_t old_size, size_t size)
{
    struct allocation *block = memory ? (struct allocation *)memory - 1 : NULL;
    if (block) {
        block->previous->next = block->next;
        block->next->previous = block->previous;
        sandbox->used_bytes -= sizeof *block + old_size;
    }
    if (size == 0) {
        g_free(block);
        return NULL;
    }
    block = block ? g_realloc(block, sizeof *block + size) : g_malloc(sizeof *block + size);
    *block = (struct allocation){&sandbox->blocks, sandbox->blocks.next};
    block->previous->next = block->next->previous = block;
    sandbox->used_bytes += sizeof *block + size;
    return block + 1;
}

/* After a refusal, Lua collects its garbage and repeats the request. Anything else means that it
 * has given up and raised an error, which the scenario must not outlive. */
static bool may_grow(struct sandbox *sandbox, const void *memory, size_t growth, size_t size)
{
    bool fits =
        growth <= sandbox->memory_bytes && sandbox->used_bytes <= sandbox->memory_bytes - growth;
    if (sandbox->refused_size && (!fits || size != sandbox->refused_size))
        leave(sandbox, STOP_MEMORY);
    sandbox->refused_size = fits ? 0 : size;
    /* A block that is being resized may be the stack, which cannot be read meanwhile. */
    if (!fits && !memory)
        sandbox_locate(sandbox->state, false);
    return fits;
}

static void *allocate(void *data, void *memory, size_t old_size, size_t size)
{
    struct sandbox *sandbox = data;
    size_t held = memory ? old_size : 0;
    if (size > held && !sandbox->shielded && !may_grow(sandbox, memory, size - held, size))
        return NULL;
    sandbox->shielded++;
    sandbox->unlocated_bytes += size > held ? size - held : 0;
    if (sandbox->unlocated_bytes > LOCATE_EVERY_BYTES || (!memory && old_size == LUA_TTHREAD))
        request_hook(sandbox);
    memory = resize_block(sandbox, memory, held, size);
    sandbox->shielded--;
    return memory;
}

void sandbox_charge(struct sandbox *sandbox, uint64_t bytes)
{
    sandbox->used_bytes += bytes;
}

void sandbox_stop(struct sandbox *sandbox, const char *message)
{
    error_set(&sandbox->stop_error, STATUS_BAD_INPUT, "%s", message);
    sandbox->stop = STOP_REQUESTED;
}

static int call_native(lua_State *L)
{
    struct sandbox *sandbox = sandbox_of(L);
    sandbox->shielded++;
    int result_count = lua_tocfunction(L, lua_upvalueindex(1))(L);
    sandbox->shielded--;
    if (sandbox->stop)
        leave(sandbox, (enum stop)sandbox->stop);
    return result_count;
}

void sandbox_push_native(lua_State *L, lua_CFunction function)
{
    lua_pushcfunction(L, function);
    lua_pushcclosure(L, call_native, 1);
}

/* A second tick means that Lua is stuck in one of its C functions, such as a pattern match, where
 * no hook runs. Those hold no lock and no memory but the allocator's, so they can be abandoned. */
static void on_tick(void *context)
{
    struct sandbox *sandbox = context;
    if (sandbox->expired && !sandbox->shielded) {
        sandbox_locate(sandbox->state, false);
        leave(sandbox, STOP_TIME);
    }
    sandbox->expired = true;
    request_hook(sandbox);
}

/* The error's message is left on the stack, unless a limit ends the call. */
static bool call_until_stopped(struct sandbox *sandbox, lua_CFunction function, void *data)
{
    if (sigsetjmp(sandbox->exit, 1))
        return false;
    lua_settop(sandbox->state, 0);
    lua_pushcfunction(sandbox->state, function);
    lua_pushlightuserdata(sandbox->state, data);
    sandbox->shielded = 0;
    int outcome = lua_pcall(sandbox->state, 1, 0, 0);
    sandbox->shielded = 1;
    if (sandbox->refused_size)
        sandbox->stop = STOP_MEMORY;
    return outcome == LUA_OK;
}

static enum status explain_stop(const struct sandbox *sandbox, struct error *err)
{
    const char *file = sandbox_site_file(sandbox, sandbox->last_site);
    int line = site_line(sandbox->last_site);
    if (sandbox->stop == STOP_TIME)
        return error_set(err, STATUS_BAD_INPUT,
                         "%s:%d: the scenario ran past the limit of %g s of Lua; if this is no "
                         "endless loop, raise it with --max-lua-seconds",
                         file, line, sandbox->seconds);
    if (sandbox->stop == STOP_MEMORY)
        return error_set(err, STATUS_BAD_INPUT,
                         "%s:%d: the scenario needs more memory than the limit of %" PRIu64
                         " MiB; raise it with --max-lua-memory",
                         file, line, sandbox->memory_bytes >> 20);
    *err = sandbox->stop_error;
    return STATUS_BAD_INPUT;
}

enum status sandbox_run(struct sandbox *sandbox, lua_CFunction function, void *data,
                        struct error *err)
{
    if (sandbox->stop)
        return explain_stop(sandbox, err);
    struct alarm alarm = {.on_tick = on_tick, .context = sandbox};
    if (!alarm_start(&alarm, sandbox->seconds_left, GRACE_NANOSECONDS))
        return error_set(err, STATUS_FAILED, "%s:1: cannot start a timer: %s",
                         sandbox_site_file(sandbox, 0), g_strerror(errno));
    gint64 start = g_get_monotonic_time();
    bool succeeded = call_until_stopped(sandbox, function, data);
    alarm_end(&alarm);
    sandbox->seconds_left -= (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;

    if (sandbox->stop)
        return explain_stop(sandbox, err);
    if (!succeeded)
        return error_set(err, STATUS_BAD_INPUT, "%s", lua_tostring(sandbox->state, -1));
    return STATUS_OK;
}

struct sandbox *sandbox_create(const char *path, uint64_t memory_bytes, double seconds,
                               void *context)
{
    struct sandbox *sandbox = g_new0(struct sandbox, 1);
    sandbox->context = context;
    sandbox->files = g_ptr_array_new();
    sandbox->last_site = site_of(sandbox_add_file(sandbox, path), 1);
    sandbox->blocks.previous = sandbox->blocks.next = &sandbox->blocks;
    sandbox->memory_bytes = memory_bytes;
    sandbox->seconds = sandbox->seconds_left = seconds;
    sandbox->shielded = 1;
    sandbox->state = lua_newstate(allocate, sandbox);
    return sandbox;
}

void sandbox_destroy(struct sandbox *sandbox)
{
    if (!sandbox)
        return;
    for (struct allocation *block = sandbox->blocks.next; block != &sandbox->blocks;) {
        struct allocation *next = block->next;
        g_free(block);
        block = next;
    }
    g_ptr_array_unref(sandbox->files);
    g_free(sandbox);
}

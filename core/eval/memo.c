#include "core/eval/memo.h"

enum {
    MOST_BYTES = 16 << 20,
    ENTRY_OVERHEAD_BYTES = 128,
};

struct memo {
    size_t key_bytes, output_bytes;
    gint is_full;
    GMutex mutex;
    GHashTable *entries; /* by their inputs' bytes */
};

struct entry {
    enum ending ending;
    struct ball outputs[];
};

struct memo *memo_create(uint32_t input_count, uint32_t output_count)
{
    struct memo *memo = g_new0(struct memo, 1);
    memo->key_bytes = input_count * sizeof(uint64_t);
    memo->output_bytes = output_count * sizeof(struct ball);
    g_mutex_init(&memo->mutex);
    memo->entries =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    return memo;
}

void memo_destroy(struct memo *memo)
{
    if (!memo)
        return;
    g_hash_table_unref(memo->entries);
    g_mutex_clear(&memo->mutex);
    g_free(memo);
}

/* Returns with the mutex held. */
static struct entry *lock_and_find(struct memo *memo, const uint64_t *input_bits)
{
    g_autoptr(GBytes) key = g_bytes_new_static(input_bits, memo->key_bytes);
    g_mutex_lock(&memo->mutex);
    return g_hash_table_lookup(memo->entries, key);
}

void memo_add(struct memo *memo, const uint64_t *input_bits, enum ending ending,
              const struct ball *outputs)
{
    if (g_atomic_int_get(&memo->is_full))
        return;
    if (!lock_and_find(memo, input_bits)) {
        struct entry *entry = g_malloc(sizeof *entry + memo->output_bytes);
        entry->ending = ending;
        memcpy(entry->outputs, outputs, memo->output_bytes);
        g_hash_table_insert(memo->entries, g_bytes_new(input_bits, memo->key_bytes), entry);
    }
    size_t entry_bytes = memo->key_bytes + memo->output_bytes + ENTRY_OVERHEAD_BYTES;
    if (g_hash_table_size(memo->entries) * entry_bytes > MOST_BYTES) {
        g_hash_table_remove_all(memo->entries);
        g_atomic_int_set(&memo->is_full, TRUE);
    }
    g_mutex_unlock(&memo->mutex);
}

void memo_narrow(struct memo *memo, const uint64_t *input_bits, uint32_t output, struct ball ball)
{
    struct entry *entry = lock_and_find(memo, input_bits);
    if (entry) {
        entry->ending = ENDING_FINISHED;
        entry->outputs[output] = ball;
    }
    g_mutex_unlock(&memo->mutex);
}

bool memo_find(struct memo *memo, const uint64_t *input_bits, enum ending *ending,
               struct ball *outputs)
{
    const struct entry *entry = lock_and_find(memo, input_bits);
    if (entry) {
        *ending = entry->ending;
        memcpy(outputs, entry->outputs, memo->output_bytes);
    }
    g_mutex_unlock(&memo->mutex);
    return entry != NULL;
}

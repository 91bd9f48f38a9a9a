#include "core/target/worker/protocol.h"
#include "core/base/os/process.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    RECEIVE_BYTES = 64 * 1024,
    AREA_ALIGNMENT = 64 * 1024,
};

struct header {
    uint32_t kind, body_bytes;
    uint64_t request;
};

static size_t padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

void channel_open(struct channel *channel, int socket)
{
    *channel = (struct channel){
        .socket = socket, .incoming = g_byte_array_new(), .outgoing = g_byte_array_new()};
}

static void close_file(void *file)
{
    close(GPOINTER_TO_INT(file));
}

void channel_close(struct channel *channel)
{
    g_queue_clear_full(&channel->incoming_files, close_file);
    g_queue_clear_full(&channel->outgoing_files, close_file);
    close(channel->socket);
    g_byte_array_unref(channel->incoming);
    g_byte_array_unref(channel->outgoing);
    *channel = (struct channel){.socket = -1};
}

void channel_begin(struct channel *channel, uint32_t kind, uint64_t request)
{
    struct header header = {.kind = kind, .request = request};
    channel->draft_start = channel->outgoing->len;
    g_byte_array_append(channel->outgoing, (const uint8_t *)&header, sizeof header);
}

void channel_add(struct channel *channel, const void *bytes, size_t size)
{
    static const uint8_t zeros[8];
    uint64_t length = size;
    g_byte_array_append(channel->outgoing, (const uint8_t *)&length, sizeof length);
    g_byte_array_append(channel->outgoing, bytes, size);
    g_byte_array_append(channel->outgoing, zeros, padded(size) - size);
    struct header *header = (struct header *)(channel->outgoing->data + channel->draft_start);
    header->body_bytes += sizeof length + padded(size);
}

void channel_add_text(struct channel *channel, const char *text)
{
    channel_add(channel, text, text ? strlen(text) + 1 : 0);
}

void channel_add_file(struct channel *channel, int file)
{
    int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0)
        g_queue_push_tail(&channel->outgoing_files, GINT_TO_POINTER(copy));
}

int channel_take_file(struct channel *channel)
{
    GQueue *files = &channel->incoming_files;
    return files->length > 0 ? GPOINTER_TO_INT(g_queue_pop_head(files)) : -1;
}

bool channel_flush(struct channel *channel, bool may_block)
{
    GByteArray *bytes = channel->outgoing;
    while (channel->outgoing_sent < bytes->len) {
        /* Each descriptor goes with one byte. */
        GQueue *files = &channel->outgoing_files;
        int file = files->head ? GPOINTER_TO_INT(files->head->data) : -1;
        ssize_t sent =
            socket_send(channel->socket, bytes->data + channel->outgoing_sent,
                        file < 0 ? bytes->len - channel->outgoing_sent : 1, file, may_block);
        if (sent < 0 && errno == EAGAIN)
            return true;
        if (sent < 0)
            break;
        channel->outgoing_sent += sent;
        if (file >= 0)
            close_file(g_queue_pop_head(files));
    }
    g_byte_array_set_size(bytes, 0);
    channel->outgoing_sent = 0;
    return false;
}

bool channel_receive(struct channel *channel, bool may_block)
{
    if (channel->incoming_used)
        g_byte_array_remove_range(channel->incoming, 0, channel->incoming_used);
    channel->incoming_used = 0;

    uint8_t bytes[RECEIVE_BYTES];
    int file = -1;
    ssize_t size = socket_receive(channel->socket, bytes, sizeof bytes, &file, may_block);
    if (file >= 0)
        g_queue_push_tail(&channel->incoming_files, GINT_TO_POINTER(file));
    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    g_byte_array_append(channel->incoming, bytes, size);
    return true;
}

bool channel_next(struct channel *channel, struct message *message)
{
    size_t available = channel->incoming->len - channel->incoming_used;
    if (available < sizeof(struct header))
        return false;
    const struct header *header = (void *)(channel->incoming->data + channel->incoming_used);
    if (available - sizeof *header < header->body_bytes)
        return false;
    const uint8_t *body = (const uint8_t *)(header + 1);
    *message = (struct message){header->kind, header->request, body, body + header->body_bytes};
    channel->incoming_used += sizeof *header + header->body_bytes;
    return true;
}

const void *message_take(struct message *message, size_t *size)
{
    assert(message->next_field < message->end);
    *size = *(const uint64_t *)message->next_field;
    const uint8_t *bytes = message->next_field + sizeof(uint64_t);
    assert(padded(*size) <= (size_t)(message->end - bytes));
    message->next_field = bytes + padded(*size);
    return bytes;
}

const void *message_take_exactly(struct message *message, size_t size)
{
    size_t found;
    const void *bytes = message_take(message, &found);
    assert(found == size);
    return bytes;
}

const char *message_take_text(struct message *message)
{
    size_t size;
    const char *text = message_take(message, &size);
    return size ? text : NULL;
}

static size_t slots_bytes(const struct worker_options *options)
{
    assert(options->area_bytes % AREA_ALIGNMENT == 0);
    return options->area_bytes * 2 * options->slot_count;
}

size_t shared_memory_bytes(const struct worker_options *options)
{
    return slots_bytes(options) + sizeof(struct activity);
}

enum status shared_memory_map(struct shared_memory *shared, int file,
                              const struct worker_options *options, struct error *err)
{
    size_t size = shared_memory_bytes(options);
    uint8_t *memory = pages_share(file, size, AREA_ALIGNMENT, &shared->pages);
    if (!memory)
        return error_set(err, STATUS_FAILED, "cannot map %zu MiB to share with the device: %s",
                         size >> 20, g_strerror(errno));
    shared->slots =
        (struct slots){memory, options->slot_count, options->area_bytes, options->threads};
    shared->activity = (struct activity *)(memory + slots_bytes(options));
    return STATUS_OK;
}

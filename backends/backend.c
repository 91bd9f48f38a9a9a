/* What backends share: where planes lie, compiling in batches, and quoting for reproducers. */
#include "backends/backend.h"
#include "backends/emit/emitter.h"
#include "backends/native.h"
#include "core/ir/type.h"

#include <errno.h>
#include <unistd.h>

char *const judge_entry_names[JUDGE_ENTRY_COUNT + 1] = {
    [JUDGE_PREPARE] = "judge_prepare",
    [JUDGE_RESULTS] = "judge_results",
    [JUDGE_PAIRS] = "judge_pairs",
    [JUDGE_BINS] = "judge_bins",
};

uint8_t *device_buffer_map(struct device_buffer buffer, struct mapped_pages *pages,
                           struct error *err)
{
    pages_unmap(pages);
    *pages = (struct mapped_pages){0};
    uint8_t *memory = pages_share(buffer.file, buffer.bytes, DEVICE_BUFFER_MULTIPLE, pages);
    if (!memory)
        error_set(err, STATUS_FAILED, "cannot map %zu MiB to share with the judge: %s",
                  buffer.bytes >> 20, g_strerror(errno));
    close(buffer.file);
    return memory;
}

size_t layout_input_bytes(const struct tape *tape, const struct launch *launch)
{
    return (size_t)launch->stride * 4 * layout_words(tape->inputs, tape->input_count);
}

size_t layout_output_bytes(const struct tape *tape, const struct launch *launch)
{
    return (size_t)launch->stride * 4 * layout_words(tape->outputs, tape->output_count);
}

size_t layout_filled_inputs(const struct tape *tape, const struct launch *launch,
                            struct piece pieces[LAUNCH_MAX_INPUTS])
{
    size_t count = 0;
    uint32_t offset = 0;
    bool is_in_run = false;
    for (uint32_t k = 0; k < tape->input_count; k++) {
        uint32_t size = launch->stride * (uint32_t)type_lane_bytes(tape->inputs[k].type);
        bool is_filled = !(launch->ramp_inputs >> k & 1);
        if (is_filled && is_in_run)
            pieces[count - 1].size_bytes += size;
        else if (is_filled)
            pieces[count++] = (struct piece){offset, size};
        is_in_run = is_filled;
        offset += size;
    }
    return count;
}

/* The kernels that the device supports, each beside its lowered tape. */
struct batch {
    const struct emit_options *options;
    batch_build_fn *build;
    void *device;
    struct kernel **kernels;
    struct tape **tapes;
};

static void build_or_bisect(const struct batch *batch, size_t first, size_t count)
{
    g_autofree char *source =
        count == 1
            ? g_strdup(batch->kernels[first]->source)
            : emit_program(batch->options, (const struct tape *const *)batch->tapes + first, count);
    g_autofree void **codes = g_new0(void *, count);
    g_auto(GStrv) names = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        names[i] = emit_entry_name(i);
    g_autofree char *log = batch->build(batch->device, source, names, codes);
    if (!log) {
        for (size_t i = 0; i < count; i++)
            batch->kernels[first + i]->code = codes[i];
    } else if (count == 1) {
        batch->kernels[first]->status = STATUS_FAILED;
        batch->kernels[first]->reason = g_steal_pointer(&log);
    } else {
        build_or_bisect(batch, first, count / 2);
        build_or_bisect(batch, first + count / 2, count - count / 2);
    }
}

void batch_compile(const struct emit_options *options, size_t max_entries, batch_build_fn *build,
                   void *device, struct kernel *kernels, size_t count)
{
    struct batch batch = {options, build, device, g_new(struct kernel *, count),
                          g_new(struct tape *, count)};
    size_t supported = 0;
    for (struct kernel *kernel = kernels; kernel < kernels + count; kernel++) {
        *kernel = (struct kernel){kernel->tape, kernel->original, kernel->picture,
                                  .status = STATUS_UNSUPPORTED};
        struct tape *tape = emit_lower(options, kernel->tape, &kernel->reason);
        if (!tape)
            continue;
        kernel->status = STATUS_OK;
        g_autofree char *own = emit_program(options, &(const struct tape *){tape}, 1);
        kernel->source = !kernel->original ? g_steal_pointer(&own)
                         : options->dialect->native.wrapper
                             ? native_program(options, own, kernel->original)
                             : g_strconcat(own, "\n", kernel->original->text->str, NULL);
        batch.kernels[supported] = kernel;
        batch.tapes[supported++] = tape;
        /* Its names would meet those of any other original in a batch. */
        if (kernel->original) {
            build_or_bisect(&batch, --supported, 1);
            tape_destroy(tape);
        }
    }
    for (size_t first = 0; first < supported; first += max_entries)
        build_or_bisect(&batch, first, MIN(max_entries, supported - first));
    for (size_t i = 0; i < supported; i++)
        tape_destroy(batch.tapes[i]);
    g_free(batch.kernels);
    g_free(batch.tapes);
}

unsigned float_types_named(const char *text, gssize length)
{
    g_autofree char *part = length < 0 ? g_strdup(text) : g_strndup(text, (size_t)length);
    g_auto(GStrv) words = g_strsplit(g_strcanon(part, G_CSET_a_2_z G_CSET_DIGITS, ' '), " ", -1);
    unsigned types = 0;
    for (enum type type = 0; type < TYPE_COUNT; type++)
        if (type_is_float(type) && g_strv_contains((const char *const *)words, type_name(type)))
            types |= TYPE_BIT(type);
    return types;
}

void append_c_string(GString *code, const char *text)
{
    g_autofree char *escaped = g_strescape(text, NULL);
    g_string_append_printf(code, "\"%s\"", escaped);
}

void reproducer_quote_source(const struct reproducer_parts *parts)
{
    GString *text = parts->kernel;
    g_string_append(text, "#include <stdint.h>\n\nstatic const char *kernel_source =");
    for (const char *line = parts->source; *line;) {
        size_t length = strcspn(line, "\n");
        g_autofree char *piece = g_strndup(line, length + 1);
        append_c_string(g_string_append(text, "\n    "), piece);
        line += strlen(piece);
    }
    g_string_append(text, ";\n");
}

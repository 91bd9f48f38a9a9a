/* Adds to the tally a block that a device has judged, and checks on the host what the device says.
 *
 * The host itself judges the chunks that the device left open. Of the others, it audits those that
 * may hold one of the worst points, those that tables or pictures show, and a random share of the
 * rest. It keeps the device's records of them all, so that sums never depend on which it audited.
 */
#include "core/judge/plot/plot.h"
#include "core/run/device_block.h"

enum {
    CHUNKS_PER_SPOT_CHECK = 1024,
    FIRST_ROUND_CHUNKS = 16, /* the worst few often raise the threshold above the others */
};

struct audit {
    struct thread_judge *judge;
    struct pending_block *pending;
    struct job *job;
    struct case_tally *tally;
    uint32_t chunk_count;
    size_t row_count, pair_count; /* of each chunk */
    GArray *rows, *pairs;         /* the uint32_t numbers of those whose targets have run */
    const uint8_t *report;
    bool *is_open;                     /* for each chunk */
    struct rank_threshold *thresholds; /* for each row */
};

#define NTH(numbers, i) g_array_index(numbers, uint32_t, i)

static struct span span_of(const struct audit *audit, uint32_t chunk)
{
    struct span block = audit->pending->block.span;
    uint64_t first = block.first + (uint64_t)chunk * CHUNK_POINTS;
    return (struct span){first, MIN(first + CHUNK_POINTS, block.end)};
}

static const void *part_at(const struct audit *audit, uint32_t offset)
{
    return audit->report + (offset - audit->pending->order->launch.records);
}

static const struct chunk *records_of(const struct audit *audit, uint32_t chunk)
{
    return (const struct chunk *)audit->report + chunk * audit->row_count;
}

static const struct pair_record *pairs_of(const struct audit *audit, uint32_t chunk)
{
    return (const struct pair_record *)part_at(audit, audit->pending->order->launch.pairs) +
           chunk * audit->pair_count;
}

static struct pair_extremes extremes_of(const struct pair_record *record, uint64_t first)
{
    return (struct pair_extremes){
        .differ = record->differ,
        .mismatch = record->mismatch,
        .measured = record->measured,
        .max_steps = record->max_steps,
        .max_abs = record->max_abs,
        .first_mismatch = record->mismatch > 0 ? first + record->first_mismatch : 0,
        .steps_point = record->max_steps > 0 ? first + record->steps_point : 0,
    };
}

static enum status disagree(struct span span, struct error *err)
{
    return error_set(err, STATUS_FAILED,
                     "the device and the host judged the points from %" G_GUINT64_FORMAT
                     " differently",
                     span.first);
}

static int compare_numbers(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Fetches these chunks, and hands them to the function in the order given. */
static enum status visit_chunks(struct audit *audit, const uint32_t *chunks, size_t count,
                                enum status (*visit)(struct audit *, uint32_t, struct error *),
                                struct error *err)
{
    uint32_t sorted[JUDGE_MAX_PIECES];
    qsort(memcpy(sorted, chunks, count * sizeof *chunks), count, sizeof *sorted, compare_numbers);
    enum status status = device_block_fetch(audit->pending, sorted, count, err);
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        const uint32_t *place = bsearch(&chunks[i], sorted, count, sizeof *sorted, compare_numbers);
        status = device_block_select(audit->pending, (size_t)(place - sorted),
                                     span_of(audit, chunks[i]), err);
        if (status == STATUS_OK)
            status = visit(audit, chunks[i], err);
    }
    return status;
}

/* Whether the host has fetched the results that the device judged. */
static bool digests_agree(const struct audit *audit, uint32_t chunk)
{
    for (guint i = 0; i < audit->rows->len; i++) {
        uint32_t row = NTH(audit->rows, i);
        if (records_of(audit, chunk)[row].digest != audit->judge->output.chunks[row].digest)
            return false;
    }
    return true;
}

/* Each is added on its own, so that a checkpoint need not wait while MPFR works through a block. */
static enum status judge_open_chunk(struct audit *audit, uint32_t chunk, struct error *err)
{
    struct schedule *schedule = audit->pending->schedule;
    struct span span = span_of(audit, chunk);
    job_enter(audit->job);
    bool is_judged = thread_judge_chunk(audit->judge, audit->pending, span);
    enum status status = !is_judged ? error_set(err, STATUS_FAILED, "the run was stopped")
                         : digests_agree(audit, chunk) ? STATUS_OK
                                                       : disagree(span, err);
    if (is_judged && status != STATUS_OK)
        job_reject_block(audit->job, schedule, err->message);
    job_leave(audit->job, schedule, &span, is_judged, &audit->judge->sums);
    return status;
}

static enum status judge_open_chunks(struct audit *audit, struct error *err)
{
    size_t most = device_block_fetch_limit(audit->pending);
    enum status status = STATUS_OK;
    for (uint32_t next = 0; next < audit->chunk_count && status == STATUS_OK;) {
        uint32_t chunks[JUDGE_MAX_PIECES];
        size_t count = 0;
        for (; next < audit->chunk_count && count < most; next++) {
            for (guint i = 0; i < audit->rows->len; i++)
                audit->is_open[next] |=
                    records_of(audit, next)[NTH(audit->rows, i)].counts[COUNT_UNRESOLVED] > 0;
            if (audit->is_open[next])
                chunks[count++] = next;
        }
        if (count > 0)
            status = visit_chunks(audit, chunks, count, judge_open_chunk, err);
    }
    return status;
}

/* Each side's sums and extremes are within a thousandth of the truth. */
static bool is_near(double device, double host, double scale)
{
    return device == host || fabs(device - host) <= 0x1p-8 * scale;
}

static bool records_agree(const struct chunk *device, const struct chunk *host)
{
    double scale = host->ulp_sum + CHUNK_POINTS;
    return memcmp(device->counts, host->counts, sizeof host->counts) == 0 &&
           memcmp(device->unpromised_ops, host->unpromised_ops, sizeof host->unpromised_ops) == 0 &&
           memcmp(device->histogram, host->histogram, sizeof host->histogram) == 0 &&
           is_near(device->ulp_sum, host->ulp_sum, scale) &&
           is_near(device->signed_ulp_sum, host->signed_ulp_sum, scale) &&
           is_near(device->ulp_ceiling, host->ulp_ceiling, 1 + host->ulp_ceiling);
}

static void add_pair(struct pair_tally *tally, const struct pair_record *record, uint64_t first)
{
    struct pair_extremes extremes = extremes_of(record, first);
    pair_extremes_merge(&tally->extremes, &extremes);
    square_sum_add(&tally->square_sum, record->squares, square_scale_of(record->max_abs));
}

static bool pairs_agree(const struct pair_record *record, uint64_t first,
                        const struct pair_tally *host)
{
    struct pair_tally device = {0};
    add_pair(&device, record, first);
    const struct pair_extremes *a = &device.extremes, *b = &host->extremes;
    long double squares = wide_sum_value(&device.square_sum);
    long double expected = wide_sum_value(&host->square_sum);
    return a->differ == b->differ && a->mismatch == b->mismatch && a->measured == b->measured &&
           a->max_steps == b->max_steps && a->max_abs == b->max_abs &&
           (a->mismatch == 0 || a->first_mismatch == b->first_mismatch) &&
           (a->max_steps == 0 || a->steps_point == b->steps_point) &&
           (squares == expected || fabsl(squares - expected) <= 0x1p-30L * expected);
}

static enum status audit_chunk(struct audit *audit, uint32_t chunk, struct error *err)
{
    struct thread_judge *judge = audit->judge;
    struct span span = span_of(audit, chunk);
    if (!thread_judge_audit(judge, audit->pending, span))
        return error_set(err, STATUS_FAILED, "the run was stopped");
    bool agrees = digests_agree(audit, chunk);
    for (guint i = 0; i < audit->rows->len; i++) {
        uint32_t row = NTH(audit->rows, i);
        agrees &= records_agree(&records_of(audit, chunk)[row], &judge->output.chunks[row]);
    }
    for (guint i = 0; i < audit->pairs->len; i++) {
        uint32_t pair = NTH(audit->pairs, i);
        agrees &=
            pairs_agree(&pairs_of(audit, chunk)[pair], span.first, &judge->audited.pairs[pair]);
    }
    return agrees ? STATUS_OK : disagree(span, err);
}

static void refresh_thresholds(struct audit *audit)
{
    for (size_t row = 0; row < audit->row_count; row++)
        audit->thresholds[row] = ranking_threshold(&audit->tally->config->rankings[row]);
}

static bool may_rank(const struct audit *audit, uint32_t chunk)
{
    uint64_t first = span_of(audit, chunk).first;
    for (guint i = 0; i < audit->rows->len; i++) {
        uint32_t row = NTH(audit->rows, i);
        if (threshold_admits(&audit->thresholds[row], &records_of(audit, chunk)[row], first))
            return true;
    }
    return false;
}

/* A record that was never written does not add up. */
static bool adds_up(const struct audit *audit, uint32_t chunk)
{
    size_t count = span_count(span_of(audit, chunk));
    for (guint i = 0; i < audit->rows->len; i++) {
        const struct chunk *record = &records_of(audit, chunk)[NTH(audit->rows, i)];
        if (chunk_measured(record) + chunk_unmeasured(record) != count)
            return false;
    }
    return true;
}

struct candidate {
    uint32_t chunk;
    bool is_required; /* whatever the rankings come to */
    uint32_t place;   /* the best that any row gives it, among the block's chunks */
    double ulp_ceiling;
};

static int compare_ceilings(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->ulp_ceiling != b->ulp_ceiling)
        return a->ulp_ceiling > b->ulp_ceiling ? -1 : 1;
    return a->chunk < b->chunk ? -1 : 1;
}

static int compare_places(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->place != b->place ? (a->place < b->place ? -1 : 1) : a->chunk < b->chunk ? -1 : 1;
}

/* Each row's worst come first, however small its errors are beside another row's. */
static void sort_candidates(const struct audit *audit, GArray *candidates)
{
    struct candidate *all = (struct candidate *)candidates->data;
    for (guint i = 0; i < audit->rows->len; i++) {
        /* Rounded, so that on a plateau the lowest index, which wins, comes first. */
        for (guint k = 0; k < candidates->len; k++)
            all[k].ulp_ceiling =
                figure_round_ulp(records_of(audit, all[k].chunk)[NTH(audit->rows, i)].ulp_ceiling);
        g_array_sort(candidates, compare_ceilings);
        for (guint k = 0; k < candidates->len; k++)
            all[k].place = MIN(all[k].place, k);
    }
    g_array_sort(candidates, compare_places);
}

static GArray *choose_candidates(struct audit *audit)
{
    const struct plot *plot = audit->tally->plot;
    uint32_t spot_checked =
        (uint32_t)g_random_int_range(0, (gint32)MIN(audit->chunk_count, CHUNKS_PER_SPOT_CHECK));
    GArray *candidates = g_array_new(false, false, sizeof(struct candidate));
    refresh_thresholds(audit);
    for (uint32_t chunk = 0; chunk < audit->chunk_count; chunk++) {
        if (audit->is_open[chunk])
            continue;
        struct span span = span_of(audit, chunk);
        struct candidate candidate = {
            .chunk = chunk,
            .is_required = audit->tally->listed || chunk % CHUNKS_PER_SPOT_CHECK == spot_checked ||
                           !adds_up(audit, chunk) ||
                           (plot && plot_needs_values(plot, span.first, span_count(span))),
            .place = UINT32_MAX,
        };
        if (candidate.is_required || may_rank(audit, chunk))
            g_array_append_val(candidates, candidate);
    }
    sort_candidates(audit, candidates);
    return candidates;
}

static enum status audit_chunks(struct audit *audit, struct error *err)
{
    size_t most = device_block_fetch_limit(audit->pending);
    g_autoptr(GArray) candidates = choose_candidates(audit);
    enum status status = STATUS_OK;
    size_t room = MIN(FIRST_ROUND_CHUNKS, most);
    for (guint next = 0; next < candidates->len && status == STATUS_OK;
         room = MIN(2 * room, most)) {
        uint32_t chunks[JUDGE_MAX_PIECES];
        size_t count = 0;
        refresh_thresholds(audit);
        for (; next < candidates->len && count < room; next++) {
            struct candidate candidate = g_array_index(candidates, struct candidate, next);
            if (candidate.is_required || may_rank(audit, candidate.chunk))
                chunks[count++] = candidate.chunk;
        }
        if (count > 0)
            status = visit_chunks(audit, chunks, count, audit_chunk, err);
    }
    return status;
}

/* Returns the points of the chunks that were not open. */
static GArray *add_records(const struct audit *audit)
{
    struct block_sums *sums = &audit->judge->sums;
    GArray *spans = spans_new();
    for (uint32_t chunk = 0; chunk < audit->chunk_count; chunk++) {
        if (audit->is_open[chunk])
            continue;
        struct span span = span_of(audit, chunk);
        spans_add(spans, span);
        for (guint i = 0; i < audit->rows->len; i++)
            row_tally_add(&sums->rows[NTH(audit->rows, i)],
                          &records_of(audit, chunk)[NTH(audit->rows, i)]);
        for (guint i = 0; i < audit->pairs->len; i++)
            add_pair(&sums->pairs[NTH(audit->pairs, i)],
                     &pairs_of(audit, chunk)[NTH(audit->pairs, i)], span.first);
    }
    return spans;
}

static void add_to_plot(const struct audit *audit, struct plot *plot, uint32_t row)
{
    const struct judge_launch *at = &audit->pending->order->launch;
    uint32_t output = row / (uint32_t)audit->tally->target_count;
    size_t target = row % audit->tally->target_count;
    if (plot_needs_marks(plot)) {
        plot_add_bins(plot, output, target,
                      (struct span){at->first_bin, at->first_bin + at->bin_count},
                      part_at(audit, at->bins + row * at->bin_count * plot_bin_bytes(plot)));
        return;
    }
    for (uint32_t chunk = 0; chunk < audit->chunk_count; chunk++) {
        struct span span = span_of(audit, chunk);
        if (!audit->is_open[chunk])
            plot_add_errors(plot, output, target, span.first, span_count(span),
                            &records_of(audit, chunk)[row], NULL);
    }
}

/* The chunks that the device has resolved go into the tally together. */
static enum status add_resolved_chunks(struct audit *audit, struct error *err)
{
    struct schedule *schedule = audit->pending->schedule;
    job_enter(audit->job);
    enum status status = audit_chunks(audit, err);
    if (status != STATUS_OK)
        job_reject_block(audit->job, schedule, err->message);
    g_autoptr(GArray) spans = status == STATUS_OK ? add_records(audit) : spans_new();
    for (guint i = 0; status == STATUS_OK && audit->tally->plot && i < audit->rows->len; i++)
        add_to_plot(audit, audit->tally->plot, NTH(audit->rows, i));
    job_leave(audit->job, schedule, (struct span *)spans->data, spans->len, &audit->judge->sums);
    return status;
}

static void list_rows_and_pairs(struct audit *audit)
{
    const struct case_runner *runner = audit->pending->runner;
    size_t targets = audit->tally->target_count;
    for (uint32_t row = 0; row < audit->row_count; row++) {
        if (!case_runner_has_target(runner, row % targets))
            continue;
        g_array_append_val(audit->rows, row);
        for (size_t other = 0; other < row % targets; other++) {
            uint32_t pair = (uint32_t)pair_index(targets, row / targets, other, row % targets);
            if (case_runner_has_target(runner, other))
                g_array_append_val(audit->pairs, pair);
        }
    }
}

static enum status take_report(struct thread_judge *judge, struct pending_block *pending,
                               const uint8_t *report, struct error *err)
{
    if (((const struct chunk *)report)->counts[COUNT_UNRESOLVED] == JUDGE_FLUSHES)
        return error_set(err, STATUS_FAILED,
                         "the device flushes the subnormals that its judge needs");
    const struct judge_launch *at = &pending->order->launch;
    struct case_tally *tally = judge->job->tally;
    uint32_t chunk_count = (pending->launch.count + CHUNK_POINTS - 1) / CHUNK_POINTS;
    size_t row_count = tally->config->row_count;
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(uint32_t));
    g_autofree bool *is_open = g_new0(bool, chunk_count);
    g_autofree struct rank_threshold *thresholds = g_new(struct rank_threshold, row_count);
    struct audit audit = {
        .judge = judge,
        .pending = pending,
        .job = judge->job,
        .tally = tally,
        .chunk_count = chunk_count,
        .row_count = row_count,
        .pair_count = tally->spec->expression->output_count * pair_count(tally->target_count),
        .rows = rows,
        .pairs = pairs,
        /* What is fetched lands where the report is. */
        .report = memcpy(pending->input_room, report, at->end - at->records),
        .is_open = is_open,
        .thresholds = thresholds,
    };
    list_rows_and_pairs(&audit);
    enum status status = judge_open_chunks(&audit, err);
    return status == STATUS_OK ? add_resolved_chunks(&audit, err) : status;
}

bool device_block_complete(struct thread_judge *judge, struct pending_block *pending)
{
    struct error err;
    const uint8_t *report = NULL;
    enum status status = device_block_judge(pending, &report, &err);
    if (status == STATUS_OK)
        status = take_report(judge, pending, report, &err);
    /* A run that stops between chunks leaves the tally whole. */
    if (status != STATUS_OK && !schedule_has_failed(pending->schedule))
        job_reject_block(judge->job, pending->schedule, err.message);
    return status == STATUS_OK;
}

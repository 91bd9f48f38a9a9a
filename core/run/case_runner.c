#include "core/run/case_runner.h"
#include "core/target/macros.h"

/* The case as the scenario has it. */
static const struct case_spec *loaded_spec(const struct run_case *run_case)
{
    return run_case->recorded_spec ? run_case->recorded_spec : run_case->spec;
}

static size_t add_program(struct case_programs *programs, const struct run_case *run_case,
                          const struct run_target *target, enum case_tape role,
                          enum source_dialect dialect)
{
    struct target_program *program = &programs->all[programs->count];
    *program = (struct target_program){.target = target,
                                       .picture = run_case->spec->picture,
                                       .recorded_points = run_case->recorded_points};
    target_program_choose(program, loaded_spec(run_case), role, dialect);
    return programs->count++;
}

/* A device computes the baseline as it runs anything else. A built-in target that has no macros of
 * its own takes those of the target that it is a baseline for. */
static size_t find_baseline(struct case_programs *programs, const struct run_case *run_case,
                            const struct run_target *baseline, const struct target_program *judged)
{
    const struct case_spec *spec = loaded_spec(run_case);
    enum source_dialect own = target_dialect(baseline, spec), dialect = own;
    if (dialect == DIALECT_NONE && !baseline->worker && !baseline->recording)
        dialect = target_dialect(judged->target, spec);
    const struct case_spec *variant;
    struct error ignored;
    if (case_under(spec, dialect, &variant, &ignored) != STATUS_OK && dialect != own)
        dialect = DIALECT_NONE;
    for (size_t i = 0; i < programs->count; i++)
        if (programs->all[i].target == baseline &&
            programs->all[i].case_tape == variant->expression)
            return i;
    return add_program(programs, run_case, baseline, CASE_EXPRESSION, dialect);
}

struct case_programs case_programs_create(const struct run_case *run_case,
                                          const struct run_target *targets, size_t shown_count)
{
    const struct case_spec *spec = run_case->spec;
    size_t count = run_case->places ? run_case->place_count : shown_count;
    struct case_programs programs = {
        .spec = spec, .all = g_new(struct target_program, 2 * count), .shown_count = count};
    for (size_t t = 0; t < count; t++) {
        const struct run_target *target = &targets[run_case->places ? run_case->places[t] : t];
        add_program(&programs, run_case, target, CASE_EXPRESSION,
                    target_dialect(target, loaded_spec(run_case)));
    }
    if (!case_baseline_is_computed(spec))
        return programs;

    programs.baselines = g_new(size_t, count);
    for (size_t t = 0; t < count; t++) {
        const struct run_target *target = programs.all[t].target;
        programs.baselines[t] =
            spec->baseline == BASELINE_SAME_TARGET
                ? add_program(&programs, run_case, target, CASE_AGAINST,
                              target_dialect(target, loaded_spec(run_case)))
                : find_baseline(&programs, run_case, &targets[run_case->baseline_target],
                                &programs.all[t]);
    }
    return programs;
}

void case_programs_clear(struct case_programs *programs)
{
    for (size_t i = 0; i < programs->count; i++)
        target_program_clear(&programs->all[i]);
    g_free(programs->all);
    g_free(programs->baselines);
    *programs = (struct case_programs){0};
}

void case_programs_add_baselines(const struct case_programs *programs, bool *is_needed)
{
    for (size_t t = 0; programs->baselines && t < programs->shown_count; t++)
        is_needed[programs->baselines[t]] |= is_needed[t];
}

static bool may_be_undefined(const struct tape *tape)
{
    return !tape->untranslated && tape_may_be_undefined(tape);
}

bool case_programs_need_undefined(const struct case_programs *programs)
{
    for (size_t i = 0; programs->baselines && i < programs->count; i++)
        if (may_be_undefined(programs->all[i].case_tape))
            return true;
    return false;
}

/* Finds where a baseline that a target computes has no right answer. A device does not say, so the
 * ideal one runs each of the programs' tapes that may be undefined. */
struct undefined_finder {
    struct run_target ideal;
    GPtrArray *tapes;
    struct target_program *programs;
    struct runner **runners;
    /* A plane for each output, and one to spare for a program's own: the answer, and scratch. */
    uint8_t *flags[2][TAPE_MAX_OUTPUTS];
    uint8_t memory[];
};

static size_t flag_planes(const struct case_spec *spec)
{
    return MIN(spec->expression->output_count + 1, (uint32_t)TAPE_MAX_OUTPUTS);
}

/* NULL if the case has no such points. */
static struct undefined_finder *undefined_finder_create(const struct case_programs *programs)
{
    g_autoptr(GPtrArray) tapes = g_ptr_array_new();
    for (size_t i = 0; programs->baselines && i < programs->count; i++) {
        const struct tape *tape = programs->all[i].case_tape;
        if (!g_ptr_array_find(tapes, tape, NULL) && may_be_undefined(tape))
            g_ptr_array_add(tapes, (void *)tape);
    }
    if (tapes->len == 0)
        return NULL;

    size_t planes = flag_planes(programs->spec);
    struct undefined_finder *finder = g_malloc0(sizeof *finder + 2 * planes * CHUNK_POINTS);
    finder->ideal = ideal_target(0);
    finder->programs = g_new(struct target_program, tapes->len);
    finder->runners = g_new(struct runner *, tapes->len);
    for (size_t i = 0; i < tapes->len; i++) {
        finder->programs[i] = (struct target_program){&finder->ideal, .tape = tapes->pdata[i]};
        finder->runners[i] = runner_create(&finder->programs[i], 0);
    }
    for (size_t k = 0; k < 2 * planes; k++)
        finder->flags[k / planes][k % planes] = finder->memory + k * CHUNK_POINTS;
    finder->tapes = g_steal_pointer(&tapes);
    return finder;
}

static void undefined_finder_destroy(struct undefined_finder *finder)
{
    if (!finder)
        return;
    for (size_t i = 0; i < finder->tapes->len; i++)
        runner_destroy(finder->runners[i]);
    g_ptr_array_unref(finder->tapes);
    g_free(finder->runners);
    g_free(finder->programs);
    g_free(finder);
}

/* Leaves in the first flags where any tape is undefined. */
static void find_undefined(struct undefined_finder *finder, const struct chunk_inputs *chunk)
{
    const void *unused[TAPE_MAX_OUTPUTS];
    for (size_t i = 0; i < finder->tapes->len; i++) {
        runner_read(finder->runners[i], 0, chunk->count, chunk->inputs, unused,
                    finder->flags[i > 0]);
        for (uint32_t k = 0; i > 0 && k < finder->programs[i].tape->output_count; k++)
            for (size_t lane = 0; lane < chunk->count; lane++)
                finder->flags[0][k][lane] |= finder->flags[1][k][lane];
    }
}

struct case_runner *case_runner_create(const struct case_programs *programs, unsigned slot)
{
    struct case_runner *runner = g_new(struct case_runner, 1);
    *runner = (struct case_runner){
        .programs = programs,
        .count = programs->count,
        .is_running = g_new0(bool, programs->count),
        .is_given = g_new0(bool, programs->count),
        .runners = g_new(struct runner *, programs->count),
        .outputs = g_malloc_n(programs->count, sizeof *runner->outputs),
        .undefined = undefined_finder_create(programs),
        .unfinished = g_new0(const uint32_t *, programs->shown_count),
    };
    _Static_assert(SLOTS_PER_THREAD == 2, "a thread's slots differ in their lowest bit");
    for (size_t i = 0; i < programs->count; i++) {
        bool is_second = case_needs_both_slots(programs->spec) && i >= programs->shown_count;
        runner->runners[i] = runner_create(&programs->all[i], slot ^ is_second);
    }
    return runner;
}

void case_runner_destroy(struct case_runner *runner)
{
    if (!runner)
        return;
    for (size_t i = 0; i < runner->count; i++)
        runner_destroy(runner->runners[i]);
    undefined_finder_destroy(runner->undefined);
    g_free((void *)runner->unfinished);
    g_free(runner->unfinished_room);
    g_free(runner->outputs);
    g_free(runner->runners);
    g_free(runner->is_given);
    g_free(runner->is_running);
    g_free(runner);
}

/* NULL if the program is sure to finish. */
static const uint32_t *unfinished_plane(const struct case_runner *runner, size_t index)
{
    const struct target_program *program = &runner->programs->all[index];
    return runner->is_running[index] && program_reports_unfinished(program)
               ? runner->outputs[index][program->tape->output_count - 1]
               : NULL;
}

/* Where a shown target or its baseline is unfinished. */
static const uint32_t *find_unfinished(struct case_runner *runner, size_t target, size_t count)
{
    const struct case_programs *programs = runner->programs;
    const uint32_t *own = unfinished_plane(runner, target);
    const uint32_t *baseline =
        programs->baselines ? unfinished_plane(runner, programs->baselines[target]) : NULL;
    if (!own || !baseline)
        return own ? own : baseline;
    if (!runner->unfinished_room)
        runner->unfinished_room = g_new(uint32_t, programs->shown_count * CHUNK_POINTS);
    uint32_t *either = runner->unfinished_room + target * CHUNK_POINTS;
    for (size_t lane = 0; lane < count; lane++)
        either[lane] = own[lane] | baseline[lane];
    return either;
}

bool case_runner_has_target(const struct case_runner *runner, size_t target)
{
    const size_t *baselines = runner->programs->baselines;
    return runner->is_running[target] && (!baselines || runner->is_running[baselines[target]]);
}

void case_runner_read(struct case_runner *runner, size_t lane, struct chunk_inputs *chunk)
{
    const struct case_programs *programs = runner->programs;
    struct undefined_finder *finder = runner->undefined;
    bool has_flags = false;
    for (size_t i = 0; i < programs->count; i++) {
        /* A built-in target that computes the baseline finds its undefined points on the way. */
        bool wants_flags = finder && finder->tapes->len == 1 && i == programs->baselines[0] &&
                           programs->all[i].case_tape == finder->tapes->pdata[0] &&
                           programs->spec->baseline == BASELINE_TARGET;
        if (runner->is_given[i])
            target_program_clear_unfinished(&programs->all[i], (void *const *)runner->outputs[i],
                                            chunk->count);
        else if (runner->is_running[i] &&
                 runner_read(runner->runners[i], lane, chunk->count, chunk->inputs,
                             runner->outputs[i], wants_flags ? finder->flags[0] : NULL))
            has_flags |= wants_flags;
    }
    if (finder && !has_flags)
        find_undefined(finder, chunk);
    chunk->unfinished = NULL;
    for (size_t t = 0; t < programs->shown_count; t++) {
        runner->unfinished[t] = find_unfinished(runner, t, chunk->count);
        if (runner->unfinished[t])
            chunk->unfinished = runner->unfinished;
    }

    for (size_t k = 0, row = 0; k < programs->spec->expression->output_count; k++) {
        chunk->undefined[k] = finder ? finder->flags[0][k] : NULL;
        for (size_t t = 0; t < programs->shown_count; t++, row++) {
            size_t baseline = programs->baselines ? programs->baselines[t] : t;
            bool is_in = case_runner_has_target(runner, t);
            chunk->results[row] = is_in ? runner->outputs[t][k] : NULL;
            chunk->baselines[row] = is_in ? runner->outputs[baseline][k] : NULL;
        }
    }
}

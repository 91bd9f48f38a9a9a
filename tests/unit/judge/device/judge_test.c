/* On random programs of loops, branches and tables, the device's judge gives the host's tally. */
#include "backends/cuda/cuda.h"
#include "core/ir/repeats.h"
#include "core/judge/device/source.h"
#include "core/run/run.h"
#include "tests/unit/support/random_program.h"
#include "tests/unit/support/testing.h"

enum {
    POINTS = 8 * CHUNK_POINTS,
    NEWEST_CUDA = 20,
};

static const struct tolerance tolerances[] = {
    {TOLERANCE_BOUNDS, .ulp = 1, .abs = -1, .rel = -1, .rms = -1, .outliers = -1}};

static struct tally_plan plan_of(const struct case_spec *spec)
{
    return (struct tally_plan){.spec = spec, .target_count = 1, .tolerances = tolerances};
}

/* NULL if no device can judge it. */
static char *cuda_source_of(const struct case_spec *spec, const struct tolerance *tolerance)
{
    struct tally_plan tally_plan = plan_of(spec);
    tally_plan.tolerances = tolerance;
    struct case_tally *tally = case_tally_create(&tally_plan);
    uint32_t words = layout_words(spec->expression->inputs, spec->expression->input_count);
    const struct target_planes planes = {.first = {words, NOWHERE, NOWHERE, NOWHERE}};
    struct device_plan *plan =
        device_plan_create(tally, &planes, words + 2, (struct interpreter_style){0});
    char *source =
        plan ? device_judge_source(&backend_find("cuda")->judge_dialect, plan, tally) : NULL;
    device_plan_destroy(plan);
    case_tally_destroy(tally);
    return source;
}

/* One output of a program that has each kind of statement. */
static struct tape *suitable_program(GRand *random, struct program_recipe recipe,
                                     bool may_be_unfinished)
{
    static const enum op needed[] = {OP_LOOP, OP_ELSE, OP_TABLE, OP_STORE, OP_MUL};
    for (;;) {
        g_autoptr(Tape) program = random_program(random, recipe);
        program->output_count = 1;
        struct case_spec spec = {.expression = tape_prune(program)};
        bool suits = tape_may_be_undefined(spec.expression) &&
                     tape_may_be_unfinished(spec.expression) == may_be_unfinished;
        for (size_t k = 0; k < G_N_ELEMENTS(needed); k++)
            suits &= tape_has_op(spec.expression, needed[k]);
        g_autofree char *source = suits ? cuda_source_of(&spec, tolerances) : NULL;
        if (source)
            return spec.expression;
        tape_destroy(spec.expression);
    }
}

static struct case_spec *random_case(GRand *random, unsigned round)
{
    struct case_spec *spec = g_new0(struct case_spec, 1);
    spec->expression =
        suitable_program(random,
                         (struct program_recipe){.size = 14,
                                                 .arithmetic = ARITHMETIC_BASIC + round % 2,
                                                 .may_be_undefined = round % 3 == 2},
                         round % 4 == 3);
    struct error err;
    for (uint32_t k = 0; k < spec->expression->input_count; k++) {
        const struct port *input = &spec->expression->inputs[k];
        bool is_float = type_is_float(input->type);
        struct axis *axis = &spec->domain.axes[spec->domain.axis_count++];
        assert_int_equal(axis_sampled(axis, AXIS_RANDOM, input->type,
                                      is_float ? bits_of_float(-6) : 0,
                                      is_float ? bits_of_float(12) : 12, POINTS, &err),
                         STATUS_OK);
        axis->name = input->name;
    }
    assert_int_equal(domain_arrange(&spec->domain, POINTS, &err), STATUS_OK);
    return spec;
}

struct trial {
    struct tally_plan plan;
    struct case_tally *tally;
};

static struct case_tally *begin_case(void *context, size_t index G_GNUC_UNUSED)
{
    return case_tally_create(&((struct trial *)context)->plan);
}

static enum status finish_case(void *context, size_t index G_GNUC_UNUSED, struct case_tally *tally,
                               struct error *err G_GNUC_UNUSED)
{
    ((struct trial *)context)->tally = tally;
    return STATUS_OK;
}

static struct case_tally *run_case(const struct run_target *target, const struct case_spec *spec,
                                   enum judge_place place)
{
    g_autoptr(GArray) points = spans_new();
    spans_add(points, (struct span){0, POINTS});
    struct trial trial = {.plan = plan_of(spec)};
    struct judge_devices *judges = judge_devices_create(1, 300);
    const struct run_plan plan = {
        .targets = target,
        .target_count = 1,
        .shown_count = 1,
        .cases = &(struct run_case){.spec = spec, .points = points},
        .case_count = 1,
        .threads = 1,
        .judge_place = place,
        .judges = judges,
        .begin_case = begin_case,
        .finish_case = finish_case,
        .context = &trial,
    };
    struct error err;
    if (run_cases(&plan, &err) != STATUS_OK)
        fail_msg("%s", err.message);
    judge_devices_destroy(judges);
    if (trial.tally->targets->reason || trial.tally->device_judge_note)
        fail_msg("%s", trial.tally->targets->reason ? trial.tally->targets->reason
                                                    : trial.tally->device_judge_note);
    assert_int_equal(trial.tally->judged_on_device, place == JUDGE_DEVICE);
    return trial.tally;
}

static void compare_judges_on(const char *name, bool may_be_absent)
{
    struct error err;
    struct run_target target = {.name = (char *)name};
    assert_int_equal(target_parse(name, &target.target, &err), STATUS_OK);
    target_start(&target, 1, 300);
    const struct worker_facts *facts = NULL;
    enum status status = target_await_start(&target, &facts, &err);
    if (status == STATUS_UNAVAILABLE && may_be_absent) {
        target_stop(&target);
        skip();
    }
    assert_int_equal(status, STATUS_OK);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t differ = 0;
    for (unsigned round = 0; round < scaled(4); round++) {
        struct case_spec *spec = random_case(random, round);
        struct case_tally *host = run_case(&target, spec, JUDGE_HOST);
        struct case_tally *device = run_case(&target, spec, JUDGE_DEVICE);
        assert_memory_equal(device->rows->counts, host->rows->counts, sizeof host->rows->counts);
        assert_memory_equal(device->rows->histogram, host->rows->histogram,
                            sizeof host->rows->histogram);
        assert_int_equal(device->rows->digest, host->rows->digest);
        differ += host->rows->counts[COUNT_DIFFER];
        case_tally_destroy(host);
        case_tally_destroy(device);
        case_destroy(spec);
    }
    target_stop(&target);
    assert_true(differ > 0);
}

static void the_tallies_are_the_same_on_opencl(void **state G_GNUC_UNUSED)
{
    compare_judges_on("opencl", false);
}

static void the_tallies_are_the_same_on_cuda(void **state G_GNUC_UNUSED)
{
    compare_judges_on("cuda", true);
}

static void the_judge_compiles_for_cuda_without_a_device(void **state G_GNUC_UNUSED)
{
    struct error err;
    if (nvrtc_load(NEWEST_CUDA, &err) != STATUS_OK)
        skip();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct case_spec *spec = random_case(random, 0);
    struct tolerance promises = tolerances[0];
    promises.kind = TOLERANCE_SPEC;
    g_strlcpy(promises.profile, "cuda", sizeof promises.profile);
    g_autofree char *source = cuda_source_of(spec, &promises);
    assert_non_null(source);
    g_autofree void *image = NULL;
    g_autofree char *whole = cuda_judge_part(source, judge_entry_names, JUDGE_ENTRY_COUNT, false);
    if (nvrtc_compile(whole, (const char *[]){"-arch=compute_80", NULL}, &image, &err) != STATUS_OK)
        fail_msg("%s", err.message);
    assert_non_null(strstr(image, "judge_results"));
    case_destroy(spec);
}

int main(int argc, char **argv)
{
    if (argc > 1 && g_str_equal(argv[1], WORKER_ARGUMENT))
        return worker_main(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tallies_are_the_same_on_opencl),
        cmocka_unit_test(the_tallies_are_the_same_on_cuda),
        cmocka_unit_test(the_judge_compiles_for_cuda_without_a_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

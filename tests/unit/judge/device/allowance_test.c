/* The device's text for "spec" gives the host's rulings, on both sides of each end of each range.
 * It is compiled as C here, with a library that errs by up to half its radius. */
#include "core/ir/plane.h"
#include "core/ir/type.h"
#include "core/judge/device/allowance_source.h"
#include "tests/unit/support/postfix.h"
#include "tests/unit/support/random_program.h"
#include "tests/unit/support/testing.h"

#include <dlfcn.h>
#include <glib/gstdio.h>

enum {
    POINTS = 48,
    RESULTS = 9, /* that are tried at each point */
};

static const char *const profiles[] = {
    "cuda", "vulkan",      "opencl", "cuda/fast", "vulkan/strict", "opencl/fast",
    "ieee", "vulkan/fast", "webgpu", "cc/fast",   "opengl/strict", "gles",
};

struct trial {
    struct tape *tape;
    struct sample sample;
    struct api_profile profile;
};

/* Trials whose functions are compiled together. */
struct batch {
    GArray *trials;
    GString *entries;
    struct ball_writer balls;
    struct allowance_source *source;
};

struct agreement {
    uint64_t of[SPEC_VERDICT_UNDECIDED + 1]; /* the device's verdicts */
};

/* What the functions need of kernel.h. */
static const char prelude[] =
    "#include \"core/base/portable.h\"\n"
    "#undef PORTABLE\n"
    "#define PORTABLE static inline\n"
    "#include \"core/judge/device/allowance.h\"\n"
    "#define rule_of(...) (struct rule){__VA_ARGS__}\n"
    "static struct ball enclose_library_op(struct rule rule, struct ball a, struct ball b)\n"
    "{\n"
    "    if (rule_takes_series(rule, a))\n"
    "        return ball_series(rule.op, a, rule_spread(rule, a));\n"
    "    double error = (double)(bits_of_double(a.head) * 0x9e3779b97f4a7c15 >> 61) / 7 - 0.5;\n"
    "    double value = library_call(rule.op, a.head, b.head);\n"
    "    return enclose_function(rule, a, b, value * (1 + error * LIBRARY_ERROR));\n"
    "}\n";

static void batch_start(struct batch *batch)
{
    static const struct judge_dialect c = {
        .inlined = "static", .called = "static", .table = "static const"};
    batch->trials = g_array_new(false, false, sizeof(struct trial));
    batch->entries = g_string_new(NULL);
    batch->balls = ball_writer_create(&c, NULL);
    batch->source = allowance_source_create(&batch->balls);
}

/* Takes over the tape and the sample. */
static void batch_add(struct batch *batch, const char *name, struct tape *tape,
                      struct sample sample)
{
    struct trial trial = {tape, sample, {name, "", ""}};
    g_string_append_printf(batch->entries,
                           "struct ruling rule_%u(uint64_t *in, uint32_t output, uint64_t got)\n"
                           "{ return %s(",
                           batch->trials->len,
                           allowance_source_add(batch->source, tape, &trial.profile));
    for (uint32_t k = 0; k < tape->input_count; k++)
        g_string_append_printf(batch->entries, "in[%u], ", k);
    g_string_append(batch->entries, "output, got); }\n");
    g_array_append_val(batch->trials, trial);
}

static void *batch_load(const struct batch *batch)
{
    g_autofree char *folder = g_dir_make_tmp("ulpscope-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "rules.c", NULL);
    g_autofree char *library = g_build_filename(folder, "rules.so", NULL);
    g_autofree char *text =
        g_strconcat(prelude, batch->balls.steps->str, allowance_source_text(batch->source),
                    batch->entries->str, NULL);
    assert_true(g_file_set_contents(path, text, -1, NULL));
    char *words[] = {"cc", "-shared", "-fPIC", "-w",    "-D_GNU_SOURCE", "-I",
                     ".",  path,      "-o",    library, "-lm",           NULL};
    int status = 0;
    assert_true(g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL,
                             &status, NULL));
    assert_int_equal(status, 0);
    void *handle = dlopen(library, RTLD_NOW);
    assert_non_null(handle);
    g_remove(path);
    g_remove(library);
    g_rmdir(folder);
    return handle;
}

/* Each end of the host's range with its neighbours, and some special values. */
static uint64_t result_to_try(const struct allowance *allowance, enum type type, uint32_t output,
                              size_t lane, unsigned which)
{
    double ends[2];
    allowance_bounds(allowance, output, lane, &ends[0], &ends[1]);
    double value = which < 6 ? ends[which / 3] : (double[]){0.0, -0.0, NAN}[which - 6];
    uint64_t bits = type_is_float(type)    ? float_from_double(type, value)
                    : fabs(value) < 0x1p63 ? (uint64_t)(int64_t)value
                                           : 0;
    uint64_t step = which < 6 ? (uint64_t)(which % 3) - 1 : 0;
    return bits_of_rank(type, rank_of_bits(type, bits) + step) & type_mask(type);
}

typedef struct ruling rule_fn(uint64_t *inputs, uint32_t output, uint64_t got);

static void compare_output(const struct trial *trial, const struct allowance *allowance,
                           rule_fn *rule, uint32_t output, struct agreement *agreement)
{
    enum type type = trial->tape->outputs[output].type;
    for (unsigned which = 0; which < RESULTS; which++) {
        uint64_t plane[POINTS];
        uint8_t verdicts[POINTS], ops[POINTS];
        for (size_t i = 0; i < POINTS; i++)
            plane_set(type, plane, i, result_to_try(allowance, type, output, i, which));
        allowance_rule(allowance, output, plane, POINTS, verdicts, ops);
        for (size_t i = 0; i < POINTS; i++) {
            uint64_t inputs[TAPE_MAX_INPUTS], got = plane_get(type, plane, i);
            sample_point(&trial->sample, i, inputs);
            struct ruling ruling = rule(inputs, output, got);
            agreement->of[ruling.verdict]++;
            if (ruling.verdict == SPEC_VERDICT_UNDECIDED ||
                (ruling.verdict == verdicts[i] &&
                 (ruling.verdict != SPEC_VERDICT_UNDEFINED || ruling.blame == ops[i])))
                continue;
            char text[VALUE_TEXT_SIZE];
            fail_msg("under %s, %s for %s is %d (op %d) on the device and %d (op %d) on the host",
                     trial->profile.name, value_text(type, got, text),
                     sample_text(&trial->sample, i, output), ruling.verdict, ruling.blame,
                     verdicts[i], ops[i]);
        }
    }
}

/* Fails unless at most this share of the results is undecided. Clears the batch. */
static void batch_compare(struct batch *batch, double most_undecided)
{
    void *handle = batch_load(batch);
    struct agreement agreement = {0};
    for (guint k = 0; k < batch->trials->len; k++) {
        struct trial *trial = &g_array_index(batch->trials, struct trial, k);
        g_autofree char *name = g_strdup_printf("rule_%u", k);
        struct allowance *allowance = allowance_create(trial->tape, &trial->profile);
        allowance_run(allowance, sample_planes(&trial->sample), POINTS);
        for (uint32_t output = 0; output < trial->tape->output_count; output++)
            compare_output(trial, allowance, (rule_fn *)dlsym(handle, name), output, &agreement);
        allowance_destroy(allowance);
        sample_clear(&trial->sample);
        tape_destroy(trial->tape);
    }
    uint64_t decided = 0;
    for (int verdict = 0; verdict < SPEC_VERDICT_UNDECIDED; verdict++) {
        assert_true(agreement.of[verdict] > 0);
        decided += agreement.of[verdict];
    }
    assert_in_range(agreement.of[SPEC_VERDICT_UNDECIDED], 0,
                    (uint64_t)(most_undecided * (double)decided));
    dlclose(handle);
    allowance_source_destroy(batch->source);
    ball_writer_clear(&batch->balls);
    g_string_free(batch->entries, true);
    g_array_unref(batch->trials);
}

static void each_op_has_the_rulings_of_the_host(void **state G_GNUC_UNUSED)
{
    static const enum type types[] = {TYPE_F32, TYPE_F64, TYPE_F16};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct batch batch;
    batch_start(&batch);
    for (unsigned round = 0; round < scaled(1); round++) {
        for (enum op op = 0; op < OP_COUNT; op++) {
            enum type type = types[round % G_N_ELEMENTS(types)];
            struct tape *tape = tape_of_op(op, type, type);
            size_t profile = round / G_N_ELEMENTS(types) + op % 3;
            if (tape)
                batch_add(&batch, profiles[profile % G_N_ELEMENTS(profiles)], tape,
                          sample_random(random, tape, POINTS));
        }
    }
    batch_compare(&batch, 0.02);
}

static void random_expressions_have_the_rulings_of_the_host(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    struct batch batch;
    batch_start(&batch);
    for (unsigned round = 0; round < scaled(12); round++) {
        g_autoptr(Tape) plain = random_tape(random, 8);
        struct tape *tape =
            round % 5 == 4 ? program_half_relaxed(random, plain) : g_steal_pointer(&plain);
        batch_add(&batch, profiles[round % G_N_ELEMENTS(profiles)], tape,
                  sample_random(random, tape, POINTS));
    }
    batch_compare(&batch, 0.02);
}

static void random_programs_have_the_rulings_of_the_host(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    /* The API leaves this open, so that points take both arms, and leave loops on several paths. */
    g_autoptr(Tape) doubt = tape_of_postfix(TYPE_F32, "4 rsqrt 0.5 lt");
    struct batch batch;
    batch_start(&batch);
    for (unsigned round = 0; round < scaled(6); round++) {
        struct program_recipe recipe = {.size = 6 + round % 11,
                                        .arithmetic = round / 2 % 3,
                                        .has_more_types = round % 7 == 0,
                                        .may_be_undefined = round % 5 == 0,
                                        .may_be_unfinished = round % 7 == 3};
        g_autoptr(Tape) plain = random_program(random, recipe);
        struct tape *tape =
            round % 5 < 3 ? program_with_doubt(plain, doubt, round) : g_steal_pointer(&plain);
        batch_add(&batch, profiles[round % G_N_ELEMENTS(profiles)], tape,
                  sample_for_program(random, tape, recipe, POINTS));
    }
    batch_compare(&batch, 0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_op_has_the_rulings_of_the_host),
        cmocka_unit_test(random_expressions_have_the_rulings_of_the_host),
        cmocka_unit_test(random_programs_have_the_rulings_of_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

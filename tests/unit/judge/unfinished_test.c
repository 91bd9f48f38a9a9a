/* What the judge makes of points that a baseline, an `only` or a target does not finish, and of
 * targets that have the case under their own macros. */
#include "core/ir/builder.h"
#include "core/judge/case_tally.h"
#include "core/judge/host/judge.h"
#include "tests/unit/support/postfix.h"
#include "tests/unit/support/testing.h"

enum {
    POINTS = 300, /* x is 0, 1, 2 and so on */
    LIMIT = 199,
    TARGETS = 2,
};

/* x, counted up to in a loop, so that the last 100 points are unfinished. Then "x < bound", if
 * bound is not NaN. */
static struct tape *count_up(double bound)
{
    struct tape *tape = tape_create();
    uint32_t x = tape_add_input(tape, "x", TYPE_F32);
    uint32_t count = variable(tape, number(tape, TYPE_F32, 0), 0);
    open_loop(tape, LIMIT);
    break_if(tape, binary(tape, OP_GE, unary(tape, OP_LOAD, count), x));
    binary(tape, OP_STORE, count, with_number(tape, OP_ADD, unary(tape, OP_LOAD, count), 1));
    statement(tape, OP_END);
    uint32_t value = unary(tape, OP_LOAD, count);
    tape_add_output(tape, "value", isnan(bound) ? value : with_number(tape, OP_LT, value, bound));
    return tape;
}

struct trial {
    struct case_spec spec;
    struct case_spec second; /* the second target's, if it has an expression */
    enum tolerance_kind tolerance;
    float results[TARGETS][POINTS];
    uint32_t unfinished[TARGETS][POINTS];
    struct case_result *result;
};

static int set_up(void **state)
{
    struct trial *trial = *state = g_new0(struct trial, 1);
    struct error err;
    trial->spec.expression = count_up(NAN);
    trial->spec.domain.axis_count = 1;
    trial->tolerance = TOLERANCE_EQUAL;
    for (size_t i = 0; i < POINTS; i++)
        trial->results[0][i] = trial->results[1][i] = (float)i;
    uint64_t values[POINTS];
    for (size_t i = 0; i < POINTS; i++)
        values[i] = bits_of_float((float)i);
    return axis_values(trial->spec.domain.axes, TYPE_F32, values, POINTS, &err) != STATUS_OK ||
           domain_arrange(&trial->spec.domain, POINTS, &err) != STATUS_OK;
}

static int tear_down(void **state)
{
    struct trial *trial = *state;
    case_result_destroy(trial->result);
    tape_destroy(trial->spec.expression);
    tape_destroy(trial->spec.only);
    domain_clear(&trial->spec.domain);
    g_free(trial);
    return 0;
}

static const struct row_result *judge_rows(struct trial *trial)
{
    const struct tolerance tolerance = {.kind = trial->tolerance, .profile = "ieee"};
    const struct case_spec *specs[] = {&trial->spec, &trial->second};
    struct case_tally *tally = case_tally_create(&(struct tally_plan){
        .spec = &trial->spec,
        .target_count = TARGETS,
        .target_specs = trial->second.expression ? specs : NULL,
        .tolerances = (const struct tolerance[]){tolerance, tolerance},
        .table_points = POINTS,
    });
    float inputs[POINTS];
    domain_fill(&trial->spec.domain, 0, 0, POINTS, inputs);
    const struct chunk_inputs points = {
        .count = POINTS,
        .inputs = {inputs},
        .results = (const void *[]){trial->results[0], trial->results[1]},
        .unfinished = (const uint32_t *[]){trial->unfinished[0], trial->unfinished[1]},
    };
    struct chunk chunks[TARGETS];
    struct judge *judge = judge_create(tally->config, isa_best());
    judge_chunk(
        judge, &points,
        &(struct judge_output){.chunks = chunks, .rows = tally->rows, .pairs = tally->pairs});
    assert_int_equal(judge_slow_points(judge), 0);
    judge_destroy(judge);
    case_tally_list_points(tally, &points);
    spans_add(tally->covered, (struct span){0, POINTS});

    case_result_destroy(trial->result);
    trial->result = case_tally_conclude(tally);
    case_tally_destroy(tally);
    return trial->result->rows;
}

static void expect_row(const struct row_result *row, enum row_status status, uint64_t unresolved,
                       uint64_t over)
{
    assert_string_equal(row_status_name(row->status), row_status_name(status));
    assert_int_equal(row->counts[COUNT_UNRESOLVED], unresolved);
    assert_int_equal(row->counts[COUNT_OVER], over);
}

static void a_row_cannot_pass_where_the_baseline_is_unfinished(void **state)
{
    struct trial *trial = *state;
    trial->results[1][LIMIT] = trial->results[1][LIMIT + 1] = -1;
    for (int is_spec = 0; is_spec < 2; is_spec++) {
        trial->tolerance = is_spec ? TOLERANCE_SPEC : TOLERANCE_EQUAL;
        const struct row_result *rows = judge_rows(trial);
        expect_row(&rows[0], ROW_UNRESOLVED, 100, 0);
        expect_row(&rows[1], ROW_FAIL, 100, 1);
        assert_non_null(strstr(rows[0].note, "max_iterations"));
        assert_string_equal(trial->result->points[LIMIT].exact, "199");
        assert_string_equal(trial->result->points[LIMIT + 1].exact, "");
    }
}

static void only_may_leave_out_unfinished_points_unless_it_is_unfinished(void **state)
{
    struct trial *trial = *state;
    trial->spec.only = tape_of_postfix(TYPE_F32, "x 150 lt");
    for (size_t i = LIMIT + 1; i < POINTS; i++)
        trial->unfinished[1][i] = 1;
    const struct row_result *rows = judge_rows(trial);
    expect_row(&rows[0], ROW_PASS, 0, 0);
    expect_row(&rows[1], ROW_PASS, 0, 0);

    tape_destroy(trial->spec.only);
    trial->spec.only = count_up(150);
    rows = judge_rows(trial);
    expect_row(&rows[0], ROW_UNRESOLVED, 100, 0);
    assert_int_equal(rows[0].counts[COUNT_EXCUSED], 50);
}

/* Both targets have the right bits at one such point, and one has wrong ones at another. */
static void what_an_unfinished_target_gives_is_no_result(void **state)
{
    struct trial *trial = *state;
    trial->spec.only = tape_of_postfix(TYPE_F32, "x 150 lt");
    trial->unfinished[1][7] = 1;
    const struct row_result *rows = judge_rows(trial);
    expect_row(&rows[0], ROW_PASS, 0, 0);
    expect_row(&rows[1], ROW_UNRESOLVED, 1, 0);
    assert_true(trial->result->points[7].cells[0].ulp == 0);
    assert_true(isnan(trial->result->points[7].cells[1].ulp));

    trial->unfinished[1][8] = 1;
    trial->results[1][8] = NAN;
    rows = judge_rows(trial);
    expect_row(&rows[1], ROW_UNRESOLVED, 2, 0);
    assert_int_equal(rows[1].counts[COUNT_NONFINITE], 0);
    assert_int_equal(trial->result->pairs[0].differ, 0);
}

static void each_target_is_judged_against_its_own_variant(void **state)
{
    struct trial *trial = *state;
    g_autoptr(Tape) expression = tape_of_postfix(TYPE_F32, "x 100 min");
    g_autoptr(Tape) only = tape_of_postfix(TYPE_F32, "x 250 lt");
    trial->second = trial->spec;
    trial->second.expression = expression;
    trial->second.only = only;
    for (int is_spec = 0; is_spec < 2; is_spec++) {
        trial->tolerance = is_spec ? TOLERANCE_SPEC : TOLERANCE_EQUAL;
        const struct row_result *rows = judge_rows(trial);
        expect_row(&rows[0], ROW_UNRESOLVED, 100, 0);
        expect_row(&rows[1], ROW_FAIL, 0, 149);
        const struct point_result *line = &trial->result->points[101];
        assert_string_equal(line->exact, "101");
        assert_true(line->cells[0].ulp == 0 && line->cells[1].ulp == 0x1p17);
    }
}

int main(void)
{
#define TRIAL(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TRIAL(a_row_cannot_pass_where_the_baseline_is_unfinished),
        TRIAL(only_may_leave_out_unfinished_points_unless_it_is_unfinished),
        TRIAL(what_an_unfinished_target_gives_is_no_result),
        TRIAL(each_target_is_judged_against_its_own_variant),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

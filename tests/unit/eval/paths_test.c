/* The reference and "spec" where a condition is undecided, a loop never ends, or an array is large.
 * Each expected value is worked out by hand. */
#include "core/eval/reference.h"
#include "core/eval/spec/spec.h"
#include "core/ir/builder.h"
#include "tests/unit/support/testing.h"

static uint32_t get(struct tape *tape, uint32_t from)
{
    return unary(tape, OP_LOAD, from);
}

static void set(struct tape *tape, uint32_t to, double value)
{
    binary(tape, OP_STORE, to, number(tape, tape->nodes[to].type, value));
}

static void update(struct tape *tape, uint32_t held, enum op op, double value)
{
    binary(tape, OP_STORE, held, with_number(tape, op, get(tape, held), value));
}

static uint32_t new_variable(struct tape *tape, enum type type, double start)
{
    return variable(tape, number(tape, type, start), 0);
}

/* asin(1) < acos(0), which no precision decides. */
static uint32_t undecidable(struct tape *tape)
{
    uint32_t right_angle = unary(tape, OP_ASIN, number(tape, TYPE_F32, 1));
    return binary(tape, OP_LT, right_angle, unary(tape, OP_ACOS, number(tape, TYPE_F32, 0)));
}

/* The first output at x = 3, once MPFR can do no better; NaN unless it is then one f32. */
static double decided_value(const struct tape *tape)
{
    struct reference *reference = reference_create(tape, false);
    struct exact *exact = exact_create(reference->tape);
    exact_start(exact, (const uint64_t[]){bits_of_float(3)});
    struct exact_value value;
    do
        value = exact_value(exact, 0, TYPE_F32);
    while ((value.state != EXACT_ENCLOSED || value.low_bits != value.high_bits) &&
           exact_refine(exact));
    exact_destroy(exact);
    reference_destroy(reference);
    return value.state == EXACT_ENCLOSED && value.low_bits == value.high_bits
               ? float_to_double(TYPE_F32, value.low_bits)
               : NAN;
}

static double after_two_arms(double first, double second, uint32_t length)
{
    g_autoptr(Tape) tape = tape_create();
    uint32_t held = variable(tape, tape_add_input(tape, "x", TYPE_F32), length);
    uint32_t index = number(tape, TYPE_I32, 1);
    unary(tape, OP_IF, undecidable(tape));
    for (int arm = 0; arm < 2; arm++) {
        uint32_t value = number(tape, TYPE_F32, arm == 0 ? first : second);
        nary(tape, OP_STORE, (uint32_t[]){held, value, index}, length > 0 ? 3 : 2);
        statement(tape, arm == 0 ? OP_ELSE : OP_END);
    }
    tape_add_output(tape, "value",
                    nary(tape, OP_LOAD, (uint32_t[]){held, index}, 1 + (length > 0)));
    return decided_value(tape);
}

static void arms_that_agree_decide_a_point(void **state G_GNUC_UNUSED)
{
    for (uint32_t length = 0; length <= 2; length += 2) {
        assert_true(after_two_arms(7, 7, length) == 7);
        assert_true(isnan(after_two_arms(7, 8, length)));
    }
}

/* The loop may end after any of its passes. Its value reaches 5 in the first, and may then grow. */
static double after_open_exits(double growth, bool is_counted)
{
    g_autoptr(Tape) tape = tape_create();
    uint32_t held = variable(tape, tape_add_input(tape, "x", TYPE_F32), 0);
    uint32_t counter = new_variable(tape, TYPE_I32, 0);
    open_loop(tape, DEFAULT_MAX_ITERATIONS);
    if (is_counted)
        break_if(tape, with_number(tape, OP_GE, get(tape, counter), 100));
    update(tape, held, OP_MAX, 5);
    break_if(tape, undecidable(tape));
    update(tape, held, OP_ADD, growth);
    update(tape, counter, OP_ADD, 1);
    statement(tape, OP_END);
    tape_add_output(tape, "value", get(tape, held));
    return decided_value(tape);
}

static void exits_that_agree_decide_a_point_if_the_loop_ends(void **state G_GNUC_UNUSED)
{
    assert_true(after_open_exits(0, true) == 5);
    assert_true(isnan(after_open_exits(1, true)));
    assert_true(isnan(after_open_exits(0, false)));
}

static void a_value_is_still_itself_after_a_variable(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) tape = tape_create();
    uint32_t sine = unary(tape, OP_SIN, tape_add_input(tape, "x", TYPE_F32));
    uint32_t difference = binary(tape, OP_SUB, get(tape, variable(tape, sine, 0)), sine);
    tape_add_output(tape, "value", unary(tape, OP_SQRT, difference));
    assert_true(decided_value(tape) == 0);
}

/* Counts the passes of: while (x > 1) x = x op value. */
static struct tape *countdown(enum op op, double value, uint32_t limit)
{
    struct tape *tape = tape_create();
    uint32_t held = variable(tape, tape_add_input(tape, "x", TYPE_F32), 0);
    uint32_t passes = new_variable(tape, TYPE_I32, 0);
    open_loop(tape, limit);
    break_if(tape, with_number(tape, OP_LE, get(tape, held), 1));
    update(tape, held, op, value);
    update(tape, passes, OP_ADD, 1);
    statement(tape, OP_END);
    tape_add_output(tape, "passes", get(tape, passes));
    return tape;
}

struct strip_run {
    struct strip outputs;
    uint64_t slow_points;
};

/* Destroys tape. */
static struct strip_run run_strip(struct tape *tape, const float *inputs, const uint8_t *is_skipped)
{
    struct reference *reference = reference_create(tape, false);
    struct evaluator *evaluator = evaluator_create(reference, isa_best());
    evaluator_run(evaluator, (const void *[]){inputs}, STRIP_POINTS, is_skipped, NULL);
    struct strip_run run = {*enclosure_output(evaluator->first, 0), evaluator->slow_points};
    evaluator_destroy(evaluator);
    reference_destroy(reference);
    tape_destroy(tape);
    return run;
}

static void expect_passes(const struct strip_run *run, size_t lane, double passes, uint32_t limit)
{
    struct ball ball = strip_get(&run->outputs, lane);
    assert_true(passes > limit ? ball_is(ball, ABSENT_UNFINISHED) : ball.head == passes);
}

/* In a strip whose points mostly pass the limit, in any order, the others still get their values.
 */
static void the_limit_is_kept_to_the_pass(void **state G_GNUC_UNUSED)
{
    for (uint32_t limit = 5; limit < 3 * PATHS_LONG_RUN; limit += PATHS_LONG_RUN) {
        float inputs[STRIP_POINTS];
        for (size_t lane = 0; lane < STRIP_POINTS; lane++)
            inputs[lane] = (float)(limit - 1 + (lane * 37 + 100) % STRIP_POINTS);
        struct strip_run run = run_strip(countdown(OP_SUB, 1, limit), inputs, NULL);
        for (size_t lane = 0; lane < STRIP_POINTS; lane++)
            expect_passes(&run, lane, inputs[lane] - 1, limit);
        assert_int_equal(run.slow_points, 0);
    }
}

static void skipped_points_do_not_count_against_the_others(void **state G_GNUC_UNUSED)
{
    float inputs[STRIP_POINTS];
    uint8_t is_skipped[STRIP_POINTS];
    for (size_t lane = 0; lane < STRIP_POINTS; lane++) {
        is_skipped[lane] = lane != 77;
        inputs[lane] = is_skipped[lane] ? INFINITY : 3001;
    }
    struct strip_run run = run_strip(countdown(OP_SUB, 1, INT32_MAX), inputs, is_skipped);
    expect_passes(&run, 77, 3000, INT32_MAX);
    assert_true(ball_is(strip_get(&run.outputs, 76), ABSENT_UNFINISHED));
}

/* Balls cannot tell that a stored x / 3, times 3, is x, which MPFR's rationals can. */
static void a_point_that_balls_lose_goes_to_mpfr_once(void **state G_GNUC_UNUSED)
{
    struct tape *tape = tape_create();
    uint32_t x = tape_add_input(tape, "x", TYPE_F32), held = new_variable(tape, TYPE_F32, 0);
    uint32_t third = variable(tape, with_number(tape, OP_DIV, x, 3), 0);
    uint32_t end = with_number(tape, OP_MUL, get(tape, third), 3);
    open_loop(tape, 300);
    break_if(tape, binary(tape, OP_EQ, get(tape, held), end));
    update(tape, held, OP_ADD, 1);
    statement(tape, OP_END);
    tape_add_output(tape, "value", get(tape, held));

    float inputs[STRIP_POINTS] = {1, 301, 300, 299};
    struct strip_run run = run_strip(tape, inputs, NULL);
    assert_true(ball_is(strip_get(&run.outputs, 0), ABSENT_UNKNOWN));
    assert_true(ball_is(strip_get(&run.outputs, 1), ABSENT_UNFINISHED));
    expect_passes(&run, 2, 300, 300);
    assert_int_equal(run.slow_points, 2);
}

/* Newton's method for a root never stands still in real numbers, and soon no precision shows it. */
static void hopeless_points_cost_little_of_mpfr(void **state G_GNUC_UNUSED)
{
    struct tape *tape = tape_create();
    uint32_t x = tape_add_input(tape, "x", TYPE_F32), held = variable(tape, x, 0);
    open_loop(tape, DEFAULT_MAX_ITERATIONS);
    uint32_t guess = get(tape, held);
    uint32_t next =
        with_number(tape, OP_MUL, binary(tape, OP_ADD, guess, binary(tape, OP_DIV, x, guess)), 0.5);
    break_if(tape, binary(tape, OP_EQ, next, guess));
    binary(tape, OP_STORE, held, next);
    statement(tape, OP_END);
    tape_add_output(tape, "root", get(tape, held));

    float inputs[STRIP_POINTS];
    for (size_t lane = 0; lane < STRIP_POINTS; lane++)
        inputs[lane] = 2 + (float)lane;
    struct strip_run run = run_strip(tape, inputs, NULL);
    for (size_t lane = 0; lane < STRIP_POINTS; lane++)
        assert_true(ball_is(strip_get(&run.outputs, lane), ABSENT_UNFINISHED));
    assert_in_range(run.slow_points, 1, 8);
}

struct bounds {
    double low, high;
};

/* NaN for both where nothing is promised. */
static void expect_bounds(const struct tape *tape, const char *api, float x, struct bounds expected)
{
    struct allowance *allowance = allowance_create(tape, &(struct api_profile){api, "", ""});
    allowance_run(allowance, (const void *[]){&x}, 1);
    struct bounds found;
    allowance_bounds(allowance, 0, 0, &found.low, &found.high);
    allowance_destroy(allowance);
    if (isnan(expected.low) ? !isnan(found.low)
                            : found.low != expected.low || found.high != expected.high)
        fail_msg("%s allows [%a, %a] at %a, not [%a, %a]", api, found.low, found.high, x,
                 expected.low, expected.high);
}

/* OpenCL's division may be 2.5 ULP off, so 27 / 3 / 3 / 3 may be on either side of 1. */
static void a_loop_may_take_a_pass_more_only_near_its_boundary(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) tape = countdown(OP_DIV, 3, DEFAULT_MAX_ITERATIONS);
    expect_bounds(tape, "opencl", 27, (struct bounds){3, 4});
    expect_bounds(tape, "opencl", 26, (struct bounds){3, 3});
    expect_bounds(tape, "opencl", 28, (struct bounds){4, 4});
    expect_bounds(tape, "ieee", 27, (struct bounds){3, 3});

    g_autoptr(Tape) short_of_it = countdown(OP_DIV, 3, 3);
    expect_bounds(short_of_it, "opencl", 26, (struct bounds){3, 3});
    expect_bounds(short_of_it, "opencl", 27, (struct bounds){NAN, NAN});
    expect_bounds(short_of_it, "opencl", 28, (struct bounds){NAN, NAN});
}

static void a_counter_of_whole_numbers_is_exact_in_any_order(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) tape = countdown(OP_SUB, 1, DEFAULT_MAX_ITERATIONS);
    expect_bounds(tape, "vulkan", 200, (struct bounds){199, 199});
    expect_bounds(tape, "vulkan", nextafterf(200, 0), (struct bounds){199, 200});
}

static void an_uncertain_index_allows_each_element_that_it_may_be(void **state G_GNUC_UNUSED)
{
    uint64_t bits[] = {bits_of_float(10), bits_of_float(40), bits_of_float(20), bits_of_float(30)};
    g_autoptr(Tape) tape = tape_create();
    uint32_t x = tape_add_input(tape, "x", TYPE_F32);
    uint32_t index = convert(tape, TYPE_I32, with_number(tape, OP_DIV, x, 3));
    uint32_t table = tape_add_table(tape, table_intern(TYPE_F32, bits, G_N_ELEMENTS(bits)));
    tape_add_output(tape, "value", binary(tape, OP_LOAD, table, index));
    expect_bounds(tape, "opencl", 7, (struct bounds){20, 20});
    expect_bounds(tape, "opencl", 6, (struct bounds){20, 40});
    expect_bounds(tape, "opencl", 12, (struct bounds){NAN, NAN});
}

/* x * 3 - 1 is 2^-25 at x = 1 / 3 if it is fused, and otherwise 0. */
static void a_product_may_be_fused_through_a_variable(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) tape = tape_create();
    uint32_t x = tape_add_input(tape, "x", TYPE_F32);
    uint32_t product = new_variable(tape, TYPE_F32, 0), result = new_variable(tape, TYPE_F32, 0);
    uint32_t is_last = new_variable(tape, TYPE_I32, 0);
    open_loop(tape, DEFAULT_MAX_ITERATIONS);
    binary(tape, OP_STORE, result, with_number(tape, OP_SUB, get(tape, product), 1));
    break_if(tape, with_number(tape, OP_EQ, get(tape, is_last), 1));
    binary(tape, OP_STORE, product, with_number(tape, OP_MUL, x, 3));
    set(tape, is_last, 1);
    statement(tape, OP_END);
    tape_add_output(tape, "value", get(tape, result));
    expect_bounds(tape, "cuda", 1.0F / 3, (struct bounds){0, 0x1p-25});
    expect_bounds(tape, "cuda/strict", 1.0F / 3, (struct bounds){0, 0});
}

static struct tape *relaxed_op(enum op op, double value)
{
    struct tape *tape = tape_create();
    uint32_t result = with_number(tape, op, tape_add_input(tape, "x", TYPE_F32), value);
    tape->nodes[result].is_relaxed = true;
    tape_add_output(tape, "value", result);
    return tape;
}

/* The f16s next to 1025.5 are 1025 and 1026, and from 2048 on they are 2 apart. */
static void relaxed_ops_are_held_to_f16_where_the_api_honours_that(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) sum = relaxed_op(OP_ADD, 1024);
    g_autoptr(Tape) quotient = relaxed_op(OP_DIV, 4);
    static const char *const honouring[] = {"gles", "webgl", "vulkan", "vulkan/strict"};
    for (size_t k = 0; k < G_N_ELEMENTS(honouring); k++) {
        expect_bounds(sum, honouring[k], 1025.5F, (struct bounds){2048, 2050});
        expect_bounds(sum, honouring[k], 16000, (struct bounds){NAN, NAN});
        expect_bounds(quotient, honouring[k], 1, (struct bounds){NAN, NAN});
    }
    expect_bounds(sum, "ieee/mediump", 1025.5F, (struct bounds){2048, 2050});
    static const char *const ignoring[] = {"ieee", "opengl", "opengl/translated", "cuda"};
    for (size_t k = 0; k < G_N_ELEMENTS(ignoring); k++)
        expect_bounds(sum, ignoring[k], 1025.5F, (struct bounds){2049.5, 2049.5});
}

static void a_relaxed_integer_is_promised_16_bits(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) tape = tape_create();
    uint32_t whole = convert(tape, TYPE_I32, tape_add_input(tape, "x", TYPE_F32));
    uint32_t twice = with_number(tape, OP_MUL, whole, 2);
    tape->nodes[twice].is_relaxed = true;
    tape_add_output(tape, "value", twice);
    expect_bounds(tape, "gles", -16384, (struct bounds){-32768, -32768});
    expect_bounds(tape, "gles", 16384, (struct bounds){NAN, NAN});
    expect_bounds(tape, "ieee/mediump", 16384, (struct bounds){32768, 32768});
}

/* A strip of such arrays would take 600 MB, so its points run in groups. */
static void a_large_array_gives_each_point_its_own(void **state G_GNUC_UNUSED)
{
    struct tape *tape = tape_create();
    uint32_t x = tape_add_input(tape, "x", TYPE_F32), index = convert(tape, TYPE_I32, x);
    uint32_t array = variable(tape, number(tape, TYPE_F32, -1), 100000);
    ternary(tape, OP_STORE, array, x, with_number(tape, OP_MUL, index, 2));
    uint32_t read = binary(tape, OP_LOAD, array, with_number(tape, OP_ADD, index, 200));
    tape_add_output(tape, "value", read);
    float inputs[STRIP_POINTS];
    for (size_t lane = 0; lane < STRIP_POINTS; lane++)
        inputs[lane] = (float)lane;

    struct allowance *allowance = allowance_create(tape, &(struct api_profile){"ieee", "", ""});
    allowance_run(allowance, (const void *[]){inputs}, STRIP_POINTS);
    struct strip_run run = run_strip(tape, inputs, NULL);
    for (size_t lane = 0; lane < STRIP_POINTS; lane++) {
        double expected = lane == 200 ? 200 : -1, low = 0, high = 0;
        allowance_bounds(allowance, 0, lane, &low, &high);
        assert_true(run.outputs.head[lane] == expected && low == expected && high == expected);
    }
    allowance_destroy(allowance);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arms_that_agree_decide_a_point),
        cmocka_unit_test(exits_that_agree_decide_a_point_if_the_loop_ends),
        cmocka_unit_test(a_value_is_still_itself_after_a_variable),
        cmocka_unit_test(the_limit_is_kept_to_the_pass),
        cmocka_unit_test(skipped_points_do_not_count_against_the_others),
        cmocka_unit_test(a_point_that_balls_lose_goes_to_mpfr_once),
        cmocka_unit_test(hopeless_points_cost_little_of_mpfr),
        cmocka_unit_test(a_loop_may_take_a_pass_more_only_near_its_boundary),
        cmocka_unit_test(a_counter_of_whole_numbers_is_exact_in_any_order),
        cmocka_unit_test(an_uncertain_index_allows_each_element_that_it_may_be),
        cmocka_unit_test(a_product_may_be_fused_through_a_variable),
        cmocka_unit_test(relaxed_ops_are_held_to_f16_where_the_api_honours_that),
        cmocka_unit_test(a_relaxed_integer_is_promised_16_bits),
        cmocka_unit_test(a_large_array_gives_each_point_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Balls that are narrowed by their covariance, against MPFR's intervals. */
#include "core/eval/mpfr/interval.h"
#include "core/eval/reference.h"
#include "core/ir/builder.h"
#include "tests/unit/support/testing.h"

/* Fails if a plain ball misses the value of the current point. */
static void expect_within(struct ball ball, struct exact *exact, uint32_t output)
{
    struct exact_value value;
    do
        value = exact_value(exact, output, TYPE_F64);
    while (value.low_bits != value.high_bits && exact_refine(exact));
    if (!ball_is_plain(ball) || value.state != EXACT_ENCLOSED)
        return;
    const struct interval *truth = exact_interval(exact, output);
    assert_true(interval_is_finite(truth));
    MPFR_DECL_INIT(gap, 1024);
    for (enum side side = LOWER; side <= UPPER; side++) {
        mpfr_sub_d(gap, end_of(truth, side)->at, ball.head, MPFR_RNDN);
        mpfr_sub_d(gap, gap, ball.tail, MPFR_RNDN);
        double beyond = mpfr_get_d(gap, MPFR_RNDZ) * (side == LOWER ? 1 : -1);
        if (beyond > ball.radius)
            fail_msg("output %u is %a from %a, not within %a", output, beyond, ball.head,
                     ball.radius);
    }
}

/* Every op reads earlier ones, so that their errors have much in common, and is an output. */
static struct tape *random_chain(GRand *random, unsigned length)
{
    static const enum op ops[] = {
        OP_ADD, OP_SUB,      OP_ADD, OP_SUB,   OP_MUL,   OP_DIV,   OP_SQRT, OP_EXP,
        OP_LOG, OP_SIN,      OP_COS, OP_NEG,   OP_EXPM1, OP_LOG1P, OP_ATAN, OP_ABS,
        OP_MIN, OP_COPYSIGN, OP_MAX, OP_WHERE, OP_ERF,   OP_ERFC,
    };
    struct tape *tape = tape_create();
    uint32_t values[TAPE_MAX_OUTPUTS + 1];
    values[0] = with_number(tape, OP_MUL, tape_add_input(tape, "x", TYPE_F64), 1.25);
    for (unsigned n = 1; n <= length; n++) {
        enum op op = ops[g_rand_int_range(random, 0, G_N_ELEMENTS(ops))];
        uint32_t a = values[n - 1 - g_rand_int_range(random, 0, (int)MIN(n, 2))];
        uint32_t b = values[g_rand_int_range(random, 0, (int)n)];
        values[n] = op == OP_WHERE ? where(tape, with_number(tape, OP_LT, a, 0.5), a, b)
                                   : nary(tape, op, (uint32_t[]){a, b}, op_info(op)->arity);
        tape_add_output(tape, "value", values[n]);
    }
    return tape;
}

/* The input is a wide ball, and the truth is at one of its ends, so that no margin hides a fault.
 */
static void random_chains_enclose_each_end_of_their_input(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned narrowed = 0;
    for (unsigned round = 0; round < scaled(1500); round++) {
        g_autoptr(Tape) tape = random_chain(random, round % 50 ? 2 + round % 7 : TAPE_MAX_OUTPUTS);
        struct ball input = ball_of(g_rand_int_range(random, -2000, 2000) / 1024.0, 0,
                                    ldexp(1, -g_rand_int_range(random, 2, 40)));
        struct ball_program *programs[2];
        struct enclosure *enclosures[2];
        for (int tracks = 0; tracks < 2; tracks++) {
            programs[tracks] = program_create(tape, round % 2);
            programs[tracks]->tracks_covariance = tracks;
            enclosures[tracks] = enclosure_create(programs[tracks], isa_best());
            enclosure_run_span(enclosures[tracks], &input, (enum type[]){TYPE_F64});
        }
        struct exact *exact = exact_create(tape);
        for (int sign = -1; sign <= 1; sign += 2) {
            exact_start(exact, (uint64_t[]){bits_of_double(input.head + sign * input.radius)});
            for (uint32_t k = 0; k < tape->output_count; k++) {
                struct ball ball = strip_get(enclosure_output(enclosures[1], k), 0);
                expect_within(ball, exact, k);
                narrowed += ball.radius < enclosure_output(enclosures[0], k)->radius[0] / 4;
            }
        }
        exact_destroy(exact);
        for (int tracks = 0; tracks < 2; tracks++) {
            enclosure_destroy(enclosures[tracks]);
            program_destroy(programs[tracks]);
        }
    }
    assert_true(narrowed > 500);
}

/* The root's slope is 2^399, so even the least error of its operand moves it by far more than
 * underflow could. */
static void the_least_radius_is_not_lost(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) tape = tape_create();
    tape_add_output(tape, "root", unary(tape, OP_SQRT, tape_add_input(tape, "x", TYPE_F64)));
    struct ball_program *program = program_create(tape, true);
    program->tracks_covariance = true;
    struct enclosure *enclosure = enclosure_create(program, isa_best());
    enclosure_run_span(enclosure, &(struct ball){0x1p-800, 0, 0x1p-1074}, (enum type[]){TYPE_F64});
    struct ball root = strip_get(enclosure_output(enclosure, 0), 0);
    assert_true(root.head == 0x1p-400 && root.radius >= 0x1p-675);
    enclosure_destroy(enclosure);
    program_destroy(program);
}

typedef void step_fn(struct tape *tape, uint32_t *u, uint32_t *v);

static void rotate(struct tape *tape, uint32_t *u, uint32_t *v)
{
    uint32_t products[4];
    for (int k = 0; k < 4; k++)
        products[k] = with_number(tape, OP_MUL, k % 2 ? *v : *u, k == 0 || k == 3 ? 0.6 : 0.8);
    *u = binary(tape, OP_SUB, products[0], products[1]);
    *v = binary(tape, OP_ADD, products[2], products[3]);
}

static void swing(struct tape *tape, uint32_t *u, uint32_t *v)
{
    *v = binary(tape, OP_SUB, *v, with_number(tape, OP_MUL, unary(tape, OP_SIN, *u), 0.5));
    *u = binary(tape, OP_ADD, *u, with_number(tape, OP_MUL, *v, 0.5));
}

static void approach_root(struct tape *tape, uint32_t *u, uint32_t *v)
{
    uint32_t excess = binary(tape, OP_SUB, binary(tape, OP_MUL, *v, *v), *u);
    *v = binary(tape, OP_SUB, *v, binary(tape, OP_DIV, excess, binary(tape, OP_ADD, *v, *v)));
}

/* Henon's map, whose errors truly grow, by 0.6 bits in each pass. */
static void fold(struct tape *tape, uint32_t *u, uint32_t *v)
{
    uint32_t square = with_number(tape, OP_MUL, binary(tape, OP_MUL, *u, *u), 1.4);
    uint32_t next = with_number(tape, OP_ADD, binary(tape, OP_SUB, *v, square), 1);
    *v = with_number(tape, OP_MUL, *u, 0.3);
    *u = next;
}

/* Takes n passes from (x, 0.25). The passes whose number is a multiple of 3 do nothing. */
static struct tape *loop_of(step_fn *step)
{
    struct tape *tape = tape_create();
    uint32_t x = tape_add_input(tape, "x", TYPE_F32), n = tape_add_input(tape, "n", TYPE_I32);
    uint32_t held_u = variable(tape, x, 0), held_n = variable(tape, n, 0);
    uint32_t held_v = variable(tape, number(tape, TYPE_F32, 0.25), 0);
    open_loop(tape, DEFAULT_MAX_ITERATIONS);
    uint32_t left = unary(tape, OP_LOAD, held_n);
    break_if(tape, with_number(tape, OP_EQ, left, 0));
    binary(tape, OP_STORE, held_n, with_number(tape, OP_SUB, left, 1));
    unary(tape, OP_IF, with_number(tape, OP_NE, with_number(tape, OP_REM, left, 3), 0));
    uint32_t u = unary(tape, OP_LOAD, held_u), v = unary(tape, OP_LOAD, held_v);
    step(tape, &u, &v);
    binary(tape, OP_STORE, held_u, u);
    binary(tape, OP_STORE, held_v, v);
    statement(tape, OP_END);
    statement(tape, OP_END);
    tape_add_output(tape, "v", unary(tape, OP_LOAD, held_v));
    return tape;
}

/* The points leave at different passes, so that lanes move. Plain balls lose all their digits. */
static void loops_lose_only_the_digits_that_they_must(void **state G_GNUC_UNUSED)
{
    static const struct {
        step_fn *step;
        int most_passes;
        double most_radius;
    } loops[] = {{rotate, 450, 0x1p-85},
                 {swing, 300, 0x1p-55},
                 {approach_root, 150, 0x1p-85},
                 {fold, 150, 0x1p-16}};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (size_t k = 0; k < G_N_ELEMENTS(loops); k++) {
        float x[STRIP_POINTS];
        int32_t n[STRIP_POINTS];
        for (size_t lane = 0; lane < STRIP_POINTS; lane++) {
            x[lane] = (float)g_rand_double_range(random, 0.1, 0.9);
            n[lane] = g_rand_int_range(random, 0, loops[k].most_passes);
        }
        g_autoptr(Tape) tape = loop_of(loops[k].step);
        struct reference *reference = reference_create(tape, false);
        struct evaluator *evaluator = evaluator_create(reference, isa_best());
        enclosure_run(evaluator->second, (const void *[]){x, n}, STRIP_POINTS);
        for (size_t lane = 0; lane < STRIP_POINTS; lane++) {
            struct ball ball = strip_get(enclosure_output(evaluator->second, 0), lane);
            if (!ball_is_plain(ball) || ball.radius > loops[k].most_radius)
                fail_msg("loop %zu has a radius of %a after %d passes", k, ball.radius, n[lane]);
            if (lane % 3 == 0) {
                struct exact *exact =
                    evaluator_start_exact(evaluator, (const void *[]){x, n}, lane);
                exact_refine(exact);
                expect_within(ball, exact, 0);
            }
        }
        evaluator_destroy(evaluator);
        reference_destroy(reference);
    }
}

/* The map loses more digits than a ball has, so a table has them only if it is given MPFR's. The
 * points are then listed in another order, among some that were never judged. */
static void a_table_has_what_judging_found(void **state G_GNUC_UNUSED)
{
    enum {
        JUDGED = 8,
        LISTED = 12
    };
    float x[LISTED], reversed[LISTED];
    int32_t n[LISTED];
    uint16_t lanes[LISTED];
    for (size_t lane = 0; lane < LISTED; lane++) {
        x[lane] = reversed[LISTED - 1 - lane] = 0.1F + (float)lane / 16;
        n[lane] = 450;
        lanes[lane] = (uint16_t)lane;
    }
    const void *planes[] = {x, n}, *listed_planes[] = {reversed, n};
    g_autoptr(Tape) tape = loop_of(fold);
    struct reference *reference = reference_create(tape, false);
    struct evaluator *judge = evaluator_create(reference, isa_best());
    evaluator_run_second(judge, planes, lanes, JUDGED, 0, false);
    for (size_t lane = 0; lane < JUDGED; lane++) {
        struct exact *exact = evaluator_start_exact(judge, planes, lane);
        exact_refine(exact);
        exact_refine(exact);
        evaluator_keep_exact(judge, planes, lane, 0);
    }

    struct evaluator *table = evaluator_create(reference, isa_best());
    evaluator_run_closely(table, listed_planes, LISTED, NULL, NULL, TYPE_F32);
    for (size_t lane = 0; lane < LISTED; lane++) {
        struct ball ball = strip_get(evaluator_close_output(table, 0), lane);
        bool is_narrow = ball_is_plain(ball) && ball.radius < 0x1p-100;
        assert_int_equal(is_narrow, LISTED - 1 - lane < JUDGED);
        expect_within(ball, evaluator_start_exact(judge, listed_planes, lane), 0);
    }
    evaluator_destroy(table);
    evaluator_destroy(judge);
    reference_destroy(reference);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_chains_enclose_each_end_of_their_input),
        cmocka_unit_test(the_least_radius_is_not_lost),
        cmocka_unit_test(loops_lose_only_the_digits_that_they_must),
        cmocka_unit_test(a_table_has_what_judging_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Both tiers against Arb, on every op, on random expressions of every type, and on random programs.
 */
#include "tests/unit/eval/ball/oracle/oracle.h"

#include "core/eval/mpfr/interval.h"
#include "core/eval/mpfr/number.h"
#include "core/eval/reference.h"
#include "tests/unit/support/postfix.h"
#include "tests/unit/support/random_program.h"
#include "tests/unit/support/testing.h"

static struct counts {
    unsigned points, agreed, declined, open, disagreed, unfinished, undefined;
} counts;

static bool end_admits(const struct interval *value, enum side side, const arb_t real)
{
    arb_t end;
    arb_init(end);
    arf_set_mpfr(arb_midref(end), end_of(value, side)->at);
    bool is_open = end_of(value, side)->open;
    bool excludes = side == LOWER ? (is_open ? arb_le : arb_lt)(real, end)
                                  : (is_open ? arb_ge : arb_gt)(real, end);
    arb_clear(end);
    return !excludes;
}

static bool interval_agrees(const struct interval *value, const struct answer *answer)
{
    if (isnan(answer->special) || interval_is_nan(value))
        return isnan(answer->special) && interval_is_nan(value);
    if (isinf(answer->special) || interval_is_infinite(value))
        return interval_is_infinite(value) && answer->special == interval_sign(value) * INFINITY;
    if (answer->special == 0 && interval_sign(value) * copysign(1, answer->special) < 0)
        return false;
    return end_admits(value, LOWER, answer->real) && end_admits(value, UPPER, answer->real);
}

static bool scaled_ball_agrees(struct scaled_ball scaled, const struct answer *answer)
{
    struct ball ball = scaled.ball;
    if (ball_is(ball, ABSENT_UNKNOWN))
        return true;
    if (answer->kind == ANSWER_UNDEFINED || ball_is(ball, ABSENT_UNDEFINED))
        return answer->kind == ANSWER_UNDEFINED && ball_is(ball, ABSENT_UNDEFINED);
    if (ball_is_absent(ball))
        return ball_is(ball, ABSENT_NAN) && isnan(answer->special);
    if (ball_is_infinity(ball) || ball_is_zero(ball))
        return bits_of_double(ball.head) == bits_of_double(answer->special);
    if (!isfinite(answer->special))
        return false;

    arb_t gap, term;
    arb_init(gap);
    arb_init(term);
    arb_set_d(term, ball_is_far(ball) ? copysign(1, ball.head) : ball.head);
    arb_mul_2exp_si(gap, answer->real, -scaled.exponent);
    (ball_is_far(ball) ? arb_mul : arb_sub)(gap, gap, term, ORACLE_BITS);
    bool has_its_sign = !ball_is_far(ball) || arb_is_positive(gap);
    if (ball_is_far(ball))
        arb_log(gap, gap, ORACLE_BITS);
    arb_set_d(term, ball.tail);
    arb_sub(gap, gap, term, ORACLE_BITS);
    bool is_beyond_endless =
        fabs(ball.tail) == ENDLESS_LOG && (ball.tail > 0 ? arb_is_positive : arb_is_negative)(gap);
    arb_abs(gap, gap);
    arb_set_d(term, ball.radius);
    bool agrees = has_its_sign && (is_beyond_endless || !arb_gt(gap, term));
    arb_clear(gap);
    arb_clear(term);
    return agrees;
}

static bool ball_agrees(struct ball ball, const struct answer *answer)
{
    return scaled_ball_agrees((struct scaled_ball){ball, 0}, answer);
}

/* The part of the reference that disagrees with the answer, if any. */
static const char *dissenter(struct evaluator *evaluator, const struct sample *sample, size_t lane,
                             uint32_t output, const struct answer *answer)
{
    if (answer->kind == ANSWER_DECLINED) {
        counts.declined++;
        return NULL;
    }
    if (!ball_agrees(strip_get(enclosure_output(evaluator->first, output), lane), answer))
        return "the first program";
    if (evaluator->second &&
        !ball_agrees(strip_get(enclosure_output(evaluator->second, output), lane), answer))
        return "the precise program";
    struct scaled_ball wide;
    evaluator_run_wide(evaluator, sample_planes(sample), &(uint16_t){(uint16_t)lane}, 1, output,
                       NULL, &wide);
    if (!scaled_ball_agrees(wide, answer))
        return "the wide tier";
    enum exact_state state = exact_value(evaluator->exact, output, TYPE_F64).state;
    if (state == EXACT_OPEN) {
        counts.open++;
        return NULL;
    }
    if ((state == EXACT_UNDEFINED) != (answer->kind == ANSWER_UNDEFINED) ||
        (state == EXACT_ENCLOSED &&
         !interval_agrees(exact_interval(evaluator->exact, output), answer)))
        return "tier 2";
    counts.agreed++;
    counts.undefined += state == EXACT_UNDEFINED;
    return NULL;
}

static void check_point(struct evaluator *evaluator, const struct sample *sample, size_t lane,
                        const struct tape *lowered, const struct answer *answers, bool is_doubted)
{
    evaluator_start_exact(evaluator, sample_planes(sample), lane);
    /* Rationals and logarithms start at the second precision. */
    if (counts.points++ % 2)
        exact_refine(evaluator->exact);
    /* Only the last precision follows a loop both ways. */
    while (is_doubted && counts.points % 2 && exact_refine(evaluator->exact))
        continue;
    for (uint32_t output = 0; output < lowered->output_count; output++) {
        const struct answer *answer = &answers[lowered->outputs[output].node];
        const char *who = dissenter(evaluator, sample, lane, output, answer);
        if (who && counts.disagreed++ < 40) {
            g_autofree char *text = sample_text(sample, lane, output);
            char *digits = arb_get_str(answer->real, 20, 0);
            print_error("%s\n    is %g, %s (kind %d), but %s disagrees\n", text, answer->special,
                        digits, answer->kind, who);
            flint_free(digits);
        }
        if (who)
            return;
    }
}

/* No tier may give a value. */
static void check_unfinished(struct evaluator *evaluator, const struct sample *sample, size_t lane)
{
    struct exact *exact = evaluator_start_exact(evaluator, sample_planes(sample), lane);
    uint64_t work = 0;
    assert_false(exact_finishes(exact, &work));
    for (uint32_t output = 0; output < sample->tape->output_count; output++) {
        assert_int_equal(exact_value(exact, output, TYPE_F64).state, EXACT_OPEN);
        assert_true(ball_is(strip_get(enclosure_output(evaluator->first, output), lane),
                            ABSENT_UNFINISHED));
    }
    counts.unfinished++;
}

/* Arb evaluates the meaning of the sample's tape, or for a test of this test, another. Clears the
 * sample. */
static void check_sample(struct sample sample, const struct tape *meaning, bool is_doubted)
{
    struct reference *reference = reference_create(sample.tape, false);
    struct evaluator *evaluator = evaluator_create(reference, isa_best());
    if (is_doubted) /* it would give up on many points */
        enclosure_run(evaluator->first, sample_planes(&sample), sample.count);
    else
        evaluator_run(evaluator, sample_planes(&sample), sample.count, NULL, NULL);
    if (evaluator->second)
        enclosure_run(evaluator->second, sample_planes(&sample), sample.count);

    struct tape *lowered = tape_lower(meaning, NULL, NULL);
    g_autofree struct answer *answers = g_new0(struct answer, lowered->node_count);
    for (uint32_t i = 0; i < lowered->node_count; i++)
        arb_init(answers[i].real);
    for (size_t lane = 0; lane < sample.count; lane++) {
        uint64_t input_bits[TAPE_MAX_INPUTS];
        sample_point(&sample, lane, input_bits);
        enum oracle_ending ending = oracle_run(lowered, input_bits, answers);
        if (ending == ORACLE_FINISHED)
            check_point(evaluator, &sample, lane, lowered, answers, is_doubted);
        else if (ending == ORACLE_UNFINISHED)
            check_unfinished(evaluator, &sample, lane);
        else
            counts.declined += lowered->output_count;
    }
    for (uint32_t i = 0; i < lowered->node_count; i++)
        arb_clear(answers[i].real);
    tape_destroy(lowered);
    evaluator_destroy(evaluator);
    reference_destroy(reference);
    sample_clear(&sample);
}

static void check_tape(GRand *random, const struct tape *tape, const struct tape *meaning,
                       size_t count)
{
    check_sample(sample_random(random, tape, count), meaning, false);
}

/* least_ratio is of the values that agree to those that either side leaves open. */
static void assert_agreement(double least_ratio)
{
    struct counts total = counts;
    counts = (struct counts){0};
    print_message("%u points: %u values agree, Arb declines %u, tier 2 leaves %u open\n",
                  total.points, total.agreed, total.declined, total.open);
    assert_int_equal(total.disagreed, 0);
    assert_true(total.agreed > least_ratio * (total.declined + total.open));
}

static void every_op_agrees(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (unsigned i = 0; i < scaled(OP_COUNT); i++) {
        for (int types = 0; types < TYPE_COUNT * TYPE_COUNT; types++) {
            struct tape *tape = tape_of_op(i % OP_COUNT, types / TYPE_COUNT, types % TYPE_COUNT);
            if (tape)
                check_tape(random, tape, tape, 40);
            tape_destroy(tape);
        }
    }
    assert_agreement(20);
}

/* Where their formulas change from one series to another, and are least accurate, and as ranges. */
static void special_functions_agree(void **state)
{
    (void)state;
    static const struct {
        const char *names;
        double low, high;
    } rows[] = {
        {"erfinv", -1, 1},           {"erfinv", 0.09, 0.11},        {"erfinv", 0.999, 1},
        {"erfcinv", 0, 2},           {"erfcinv", 0, 1e-30},         {"normcdf", -38, 9},
        {"tgamma lgamma", -20, 20},  {"tgamma lgamma tanpi", 0, 3}, {"j0 j1 y0 y1", 0, 30},
        {"j0 j1 y0 y1", 15.8, 16.2}, {"j0 j1 y0 y1", 24.8, 25.2},
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(10);
    for (unsigned n = 0; n < scaled(2 * G_N_ELEMENTS(rows)); n++) {
        size_t row = n / 2 % G_N_ELEMENTS(rows);
        g_auto(GStrv) names = g_strsplit(rows[row].names, " ", -1);
        for (char **name = names; *name; name++) {
            g_autofree char *text =
                g_strconcat(n % 2 ? "x 3 / abs 3 * x copysign " : "x ", *name, NULL);
            g_autoptr(Tape) tape = tape_of_postfix(TYPE_F64, text);
            struct sample sample = sample_create(tape, 24);
            for (size_t i = 0; i < sample.count; i++)
                ((double *)sample.planes[0])[i] =
                    g_rand_double_range(random, rows[row].low, rows[row].high);
            check_sample(sample, tape, false);
        }
    }
    assert_agreement(100);
}

static void large_angles_and_cancellations_agree(void **state)
{
    (void)state;
    static const char *const rows[] = {
        "1 x / sin",         "x y / 3 * 1 + cos", "x x * x + 1 + tan",      "x abs sqrt sin",
        "1 x cos - x x * /", "x exp 1 - x -",     "x x * 1 + sqrt x + log", "x sinh x cosh /",
        "x 3 / y fmod",      "x 7 / dup round -", "x exp 1 + log x -",      "x erf 1 + x *",
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(11);
    for (unsigned n = 0; n < scaled(G_N_ELEMENTS(rows)); n++) {
        g_autoptr(Tape) tape = tape_of_postfix(TYPE_F64, rows[n % G_N_ELEMENTS(rows)]);
        struct sample sample = sample_create(tape, 100);
        for (uint32_t k = 0; k < tape->input_count; k++)
            for (size_t i = 0; i < sample.count; i++)
                ((double *)sample.planes[k])[i] = exp2(g_rand_double_range(random, -150, 150)) *
                                                  (g_rand_boolean(random) ? 1 : -1);
        check_sample(sample, tape, false);
    }
    assert_agreement(5);
}

static void random_expressions_agree(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (unsigned round = 0; round < scaled(1000); round++) {
        struct tape *tape = random_tape(random, 2 + round % 9);
        check_tape(random, tape, tape, 12);
        tape_destroy(tape);
    }
    assert_agreement(20);
}

static void random_programs_agree(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (unsigned round = 0; round < scaled(400); round++) {
        struct program_recipe recipe = {.size = 4 + round % 23,
                                        .arithmetic = round % 3,
                                        .has_more_types = round % 2,
                                        .may_be_undefined = round % 5 < 2,
                                        .may_be_unfinished = round % 7 < 2};
        g_autoptr(Tape) tape = random_program(random, recipe);
        /* Only in a long strip do lanes move as their loops end. */
        size_t count = round % 11 == 0 ? STRIP_POINTS : 20;
        check_sample(sample_for_program(random, tape, recipe, count), tape, false);
    }
    assert_true(counts.unfinished > 100 && counts.undefined > 100);
    assert_agreement(20);
}

/* The doubt is false, but no precision shows it, so MPFR joins what both arms give. */
static void programs_with_undecided_conditions_agree(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    g_autoptr(Tape) doubt = tape_of_postfix(TYPE_F32, "1 asin 0 acos lt");
    for (unsigned round = 0; round < scaled(120); round++) {
        struct program_recipe recipe = {.size = 4 + round % 13,
                                        .arithmetic = ARITHMETIC_BASIC,
                                        .may_be_undefined = round % 4 == 0};
        g_autoptr(Tape) meaning = random_program(random, recipe);
        g_autoptr(Tape) tape = program_with_doubt(meaning, doubt, round);
        check_sample(sample_for_program(random, tape, recipe, 6), meaning, true);
    }
    assert_agreement(3);
}

static void a_slightly_different_meaning_disagrees(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {{"x 0 +", "x"}, {"1 sin", "1 sin 1e-35 +"}};
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        struct tape *tape = tape_of_postfix(TYPE_F64, pairs[i][0]);
        struct tape *meaning = tape_of_postfix(TYPE_F64, pairs[i][1]);
        check_tape(random, tape, meaning, i == 0 ? STRIP_POINTS : 1);
        assert_true(counts.disagreed > 0);
        counts = (struct counts){0};
        tape_destroy(tape);
        tape_destroy(meaning);
    }
}

int main(void)
{
    exponent_range_widen();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slightly_different_meaning_disagrees),
        cmocka_unit_test(every_op_agrees),
        cmocka_unit_test(special_functions_agree),
        cmocka_unit_test(large_angles_and_cancellations_agree),
        cmocka_unit_test(random_expressions_agree),
        cmocka_unit_test(random_programs_agree),
        cmocka_unit_test(programs_with_undecided_conditions_agree),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    flint_cleanup();
    return failures;
}

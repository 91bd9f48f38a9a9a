/* A tape with its identities applied, against values worked out by hand, and against MPFR's
 * intervals of the tape as it was written, which use no algebra. */
#include "core/eval/symbolic/identities.h"

#include "core/eval/mpfr/interval.h"
#include "core/eval/reference.h"
#include "core/ir/builder.h"
#include "tests/unit/support/postfix.h"
#include "tests/unit/support/testing.h"

static const double awkward[] = {0,    -0.0, 1,   -1, 2,     0.5,    -0.5,     1.5,       1.6,
                                 -1.6, 3.1,  3.2, -3, 1e-30, -1e-30, INFINITY, -INFINITY, NAN};

static const struct {
    const char *postfix;
    double at_half; /* its value at x = 0.5 and y = 3 */
} disguises[] = {
    {"x sin 2 pow x cos 2 pow + 1 -", 0},
    {"x sin dup * x cos dup * + y +", 4},
    {"x 2 * sin x sin x cos * 2 * -", 0},
    {"x y + cos x cos y cos * - x sin y sin * +", 0},
    {"x neg sin x sin +", 0},
    {"x tan x sin x cos / eq", 1},
    {"y x / sinpi 2 pow y x / cospi 2 pow +", 1},
    {"y 7 / tanpi y 7 / cospi * y 7 / sinpi -", 0},
    {"x tan atan x -", 0},
    {"x sin asin x cos acos +", 1},
    {"x asin sin x acos cos + x atan tan +", 1.5},
    {"x asin cos 2 pow x acos sin 2 pow +", 1.5},
    {"x atan sin x atan cos /", 0.5},
    {"x y atan2 sin x y hypot * x y atan2 cos x y hypot * +", 3.5},
    {"x y atan2 tan y *", 0.5},
    {"x log exp x -", 0},
    {"x expm1 log1p", 0.5},
    {"x exp y exp * x y + exp -", 0},
    {"x y / exp log y *", 0.5},
    {"x y * log x log - y log -", 0},
    {"x y / log x log - y log +", 0},
    {"x dup * log x log 2 * -", 0},
    {"x dup * sqrt x log", 0.5}, /* the second output lets x be assumed positive */
    {"10 y floor pow log10 floor", 3},
    {"y exp2 log 2 log /", 3},
    {"y log10 exp10 y log2 exp2 +", 6},
    {"7 y:i32 ldexp 7 / log2", 3},
    {"1000 log 10 log / floor y *", 9},
    {"x 2.5 pow 1 2.5 / pow", 0.5},
    {"x -3:i32 pown x * x * x *", 1},
    {"x sqrt 2 pow x -", 0},
    {"x sqrt y sqrt * x y * sqrt -", 0},
    {"x rsqrt x sqrt *", 1},
    {"y neg cbrt 3 pow", -3},
    {"x y hypot dup *", 9.25},
    {"x x y hypot / y x y hypot / hypot", 1},
    {"x 3 / 3 * x -", 0},
    {"x 3 / 3 y fma", 3.5},
    {"1 x / 1 y / + x y + x y * / -", 0},
    {"x cosh 2 pow x sinh 2 pow - 1 -", 0},
    {"x tanh x cosh * x sinh -", 0},
    {"x sinh asinh x cosh acosh + x tanh atanh +", 1.5},
    {"x asinh sinh y acosh cosh + x atanh tanh +", 4},
    {"1 1 x exp + / 1 1 x neg exp + / +", 1},
    {"x exp log1p x neg exp log1p -", 0.5},
    {"x erf x erfc +", 1},
    {"x normcdf x neg normcdf +", 1},
    {"x erf erfinv x erfc erfcinv + x erfinv erf + x erfcinv erfc +", 2},
};

static void input_bits(const struct tape *tape, double x, double y, uint64_t *bits)
{
    for (uint32_t k = 0; k < tape->input_count; k++) {
        double value = tape->inputs[k].name[0] == 'x' ? x : y;
        bits[k] = type_is_float(tape->inputs[k].type) ? bits_of_double(value)
                  : isfinite(value)                   ? (uint32_t)(int32_t)value
                                                      : 0;
    }
}

static void the_first_tier_finds_each_exactly(void **state G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(disguises); i++) {
        g_autoptr(Tape) tape = tape_of_postfix(TYPE_F64, disguises[i].postfix);
        struct reference *reference = reference_create(tape, true);
        struct evaluator *evaluator = evaluator_create(reference, isa_best());
        uint64_t bits[2] = {0};
        input_bits(tape, 0.5, 3, bits);
        evaluator_run(evaluator, (const void *[]){&bits[0], &bits[1]}, 1, NULL, NULL);
        struct ball ball = strip_get(enclosure_output(evaluator->first, 0), 0);
        if (bits_of_double(ball.head) != bits_of_double(disguises[i].at_half) ||
            ball_spread(ball) != 0)
            fail_msg("%s is %a + %a +- %a", disguises[i].postfix, ball.head, ball.tail,
                     ball.radius);
        evaluator_destroy(evaluator);
        reference_destroy(reference);
    }
}

static bool may_be_one_value(const struct interval *a, const struct interval *b)
{
    if (interval_is_nan(a) || interval_is_nan(b))
        return interval_is_nan(a) && interval_is_nan(b);
    return !interval_less(a, b) && !interval_less(b, a) && interval_sign(a) * interval_sign(b) >= 0;
}

/* Returns at how many points the identities gave an exact value where the intervals had none. */
static unsigned check_against_intervals(GRand *random, const char *postfix, unsigned points)
{
    g_autoptr(Tape) written = tape_of_postfix(TYPE_F64, postfix);
    g_autoptr(Tape) tape = tape_share(written);
    g_autoptr(Tape) rewritten = tape_apply_identities(tape);
    struct exact *before = exact_create(tape), *after = exact_create(rewritten);
    unsigned gains = 0;
    for (unsigned n = 0; n < points && rewritten->node_count != tape->node_count; n++) {
        double values[2];
        for (int k = 0; k < 2; k++)
            values[k] = g_rand_int_range(random, 0, 3)
                            ? awkward[g_rand_int_range(random, 0, G_N_ELEMENTS(awkward))]
                            : g_rand_double_range(random, -4, 4);
        uint64_t bits[2];
        input_bits(tape, values[0], values[1], bits);
        exact_start(before, bits);
        exact_start(after, bits);
        if (exact_value(before, 0, TYPE_F64).state != EXACT_ENCLOSED ||
            exact_value(after, 0, TYPE_F64).state != EXACT_ENCLOSED)
            continue;
        const struct interval *a = exact_interval(before, 0), *b = exact_interval(after, 0);
        if (!may_be_one_value(a, b))
            fail_msg("%s at %a, %a is %a, not %a", postfix, values[0], values[1],
                     mpfr_get_d(lower(a), MPFR_RNDN), mpfr_get_d(lower(b), MPFR_RNDN));
        gains += b->is_point && !a->is_point;
    }
    exact_destroy(before);
    exact_destroy(after);
    return gains;
}

static void each_holds_only_within_its_domain(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(disguises); i++)
        check_against_intervals(random, disguises[i].postfix, scaled(200));
}

#define PICK(random, words) (words)[g_rand_int_range(random, 0, G_N_ELEMENTS(words))]

static void append_random(GRand *random, GString *text, unsigned depth)
{
    static const char *const leaves[] = {"x", "x", "x", "y", "2", "-1", "0.5", "3"};
    static const char *const pairs[] = {"+", "-", "*", "/", "*", "/", "pow", "hypot"};
    static const char *const steps[] = {
        "neg",        "exp",         "log",          "sqrt",           "dup *",      "-1 pow",
        "exp log",    "log exp",     "sqrt dup *",   "dup * sqrt",     "cbrt 3 pow", "3 / 3 *",
        "exp2 log2",  "log10 exp10", "expm1 log1p",  "log1p expm1",    "sin asin",   "cos acos",
        "tan atan",   "asin sin",    "acos cos",     "atan tan",       "sinh asinh", "cosh acosh",
        "acosh cosh", "atanh tanh",  "rsqrt -2 pow", "asin cos dup *",
    };
    int choice = depth == 0 ? 0 : g_rand_int_range(random, 1, 3);
    for (int k = 0; k < choice; k++)
        append_random(random, text, depth - 1 - (k > 0 && depth > 1));
    g_string_append_printf(text, text->len ? " %s" : "%s",
                           choice == 0   ? PICK(random, leaves)
                           : choice == 1 ? PICK(random, steps)
                                         : PICK(random, pairs));
}

static void random_expressions_keep_their_values(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    unsigned gains = 0;
    for (unsigned round = 0; round < scaled(2500); round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        append_random(random, text, 1 + round % 4);
        gains += check_against_intervals(random, text->str, 12);
    }
    assert_true(gains > 1000);
}

/* Its form is the difference of its operands, which is not its value. */
static void a_comparison_counts_as_0_or_1(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    assert_true(check_against_intervals(random, "x y lt f64 3 / 3 *", 50) > 0);
}

/* The inner square is 0 in disguise, at the edge of its identity's domain. The outer guard is then
 * open, and a polynomial that strayed below 0 would take the last root out of its own domain. */
static void an_open_guard_leaves_the_value_as_written(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) written =
        tape_of_postfix(TYPE_F64, "x asin cos 2 pow abs y - asin cos 2 pow sqrt 3 +");
    g_autoptr(Tape) tape = tape_apply_identities(written);
    struct exact *exact = exact_create(tape);
    uint64_t bits[2] = {0};
    input_bits(tape, -1, 1, bits);
    exact_start(exact, bits);
    struct exact_value value = exact_value(exact, 0, TYPE_F32);
    assert_int_equal(value.state, EXACT_ENCLOSED);
    assert_int_equal(value.low_bits, 0x40400000);
    assert_int_equal(value.high_bits, 0x40400000);
    exact_destroy(exact);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_tier_finds_each_exactly),
        cmocka_unit_test(each_holds_only_within_its_domain),
        cmocka_unit_test(random_expressions_keep_their_values),
        cmocka_unit_test(a_comparison_counts_as_0_or_1),
        cmocka_unit_test(an_open_guard_leaves_the_value_as_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

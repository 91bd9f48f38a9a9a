/* Long computations in tier 2, against Arb at a precision so high that its own radii do not matter.
 */
#include "core/eval/mpfr/exact.h"
#include "core/eval/mpfr/interval.h"
#include "core/ir/builder.h"
#include "tests/unit/support/postfix.h"
#include "tests/unit/support/testing.h"

#include <arb.h>
#include <arb_hypgeom.h>

enum {
    ARB_BITS = 2500
};

static const struct {
    enum op op;
    void (*unary)(arb_t, const arb_t, slong);
    void (*binary)(arb_t, const arb_t, const arb_t, slong);
} steps[] = {
    {OP_ADD, .binary = arb_add},        {OP_SUB, .binary = arb_sub},
    {OP_MUL, .binary = arb_mul},        {OP_DIV, .binary = arb_div},
    {OP_HYPOT, .binary = arb_hypot},    {OP_POW, .binary = arb_pow},
    {OP_SQRT, .unary = arb_sqrt},       {OP_RSQRT, .unary = arb_rsqrt},
    {OP_EXP, .unary = arb_exp},         {OP_EXPM1, .unary = arb_expm1},
    {OP_LOG, .unary = arb_log},         {OP_LOG1P, .unary = arb_log1p},
    {OP_SIN, .unary = arb_sin},         {OP_COS, .unary = arb_cos},
    {OP_TAN, .unary = arb_tan},         {OP_ATAN, .unary = arb_atan},
    {OP_SINH, .unary = arb_sinh},       {OP_COSH, .unary = arb_cosh},
    {OP_TANH, .unary = arb_tanh},       {OP_NEG, .unary = arb_neg_round},
    {OP_ERF, .unary = arb_hypgeom_erf}, {OP_ERFC, .unary = arb_hypgeom_erfc},
};

static void arb_of_node(arb_ptr values, const struct node *node, arb_ptr result)
{
    arb_srcptr x = values + node->operands[0], y = values + node->operands[1];
    arb_t two;
    arb_init(two);
    arb_set_ui(two, 2);
    if (node->op == OP_CONSTANT)
        arb_set_d(result, double_of_bits(node->immediate));
    else if (node->op == OP_ABS)
        arb_abs(result, x);
    else if (node->op == OP_CBRT)
        arb_root_ui(result, x, 3, ARB_BITS);
    else if (node->op == OP_EXP2)
        arb_pow(result, two, x, ARB_BITS);
    else if (node->op == OP_LOG2)
        arb_log_base_ui(result, x, 2, ARB_BITS);
    else if (node->op == OP_FMA)
        arb_fma(result, x, y, values + node->operands[2], ARB_BITS);
    arb_clear(two);
    for (size_t k = 0; k < G_N_ELEMENTS(steps); k++) {
        if (steps[k].op == node->op && steps[k].unary)
            steps[k].unary(result, x, ARB_BITS);
        else if (steps[k].op == node->op)
            steps[k].binary(result, x, y, ARB_BITS);
    }
}

/* Each output of a tape of constants is within its interval at the lowest precision. Returns the
 * logarithm of the last one's width. */
static double check_against_arb(const struct tape *tape)
{
    arb_ptr values = _arb_vec_init(tape->node_count);
    for (uint32_t i = 0; i < tape->node_count; i++)
        arb_of_node(values, &tape->nodes[i], values + i);
    struct exact *exact = exact_create(tape);
    exact_start(exact, NULL);
    arb_t ends[2];
    arb_init(ends[LOWER]);
    arb_init(ends[UPPER]);
    double width = INFINITY;
    for (uint32_t k = 0; k < tape->output_count; k++) {
        arb_srcptr truth = values + tape->outputs[k].node;
        if (!arb_is_finite(truth) || exact_value(exact, k, TYPE_F64).state != EXACT_ENCLOSED)
            continue;
        const struct interval *interval = exact_interval(exact, k);
        for (enum side side = LOWER; side <= UPPER; side++)
            arf_set_mpfr(arb_midref(ends[side]), end_of(interval, side)->at);
        if (arb_lt(truth, ends[LOWER]) || arb_gt(truth, ends[UPPER]))
            fail_msg("output %u, an op %s, is outside its interval", k,
                     op_info(tape->nodes[tape->outputs[k].node].op)->name);
        arb_sub(ends[UPPER], ends[UPPER], ends[LOWER], 53);
        width = log2(arf_get_d(arb_midref(ends[UPPER]), ARF_RND_UP));
    }
    arb_clear(ends[LOWER]);
    arb_clear(ends[UPPER]);
    exact_destroy(exact);
    _arb_vec_clear(values, tape->node_count);
    return width;
}

static uint32_t logistic_map(struct tape *tape, uint32_t v, double rate, int passes)
{
    for (int pass = 0; pass < passes; pass++) {
        uint32_t rest = binary(tape, OP_SUB, number(tape, TYPE_F64, 1), v);
        v = binary(tape, OP_MUL, with_number(tape, OP_MUL, v, rate), rest);
    }
    return v;
}

/* A deep value whose error is most of its radius, which a wrong derivative then loses: it is
 * rounded once, and far more coarsely than anything else. */
static uint32_t coarse_value(struct tape *tape, double start)
{
    uint32_t v = logistic_map(tape, number(tape, TYPE_F64, start), 2.5, 40);
    return with_number(tape, OP_SUB, with_number(tape, OP_ADD, v, 0x1p60), 0x1p60);
}

/* f(v) + c v, for slopes c on both sides of the one that cancels f's. */
static void each_derivative_is_the_true_one(void **state G_GNUC_UNUSED)
{
    static const enum op others[] = {OP_ABS, OP_CBRT, OP_EXP2, OP_LOG2, OP_FMA};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    size_t op_count = G_N_ELEMENTS(steps) + G_N_ELEMENTS(others);
    for (unsigned round = 0; round < scaled(12 * op_count); round++) {
        size_t k = round % op_count;
        enum op op = k < G_N_ELEMENTS(steps) ? steps[k].op : others[k - G_N_ELEMENTS(steps)];
        g_autoptr(Tape) tape = tape_create();
        uint32_t v = coarse_value(tape, g_rand_double_range(random, 0.1, 0.9));
        uint32_t operands[3];
        for (int i = 0; i < 3; i++)
            operands[i] = with_number(tape, OP_MUL, v, g_rand_double_range(random, -1, 3));
        uint32_t result = nary(tape, op, operands, op_info(op)->arity);
        for (int c = -31; c <= 31; c++)
            tape_add_output(tape, "sum",
                            binary(tape, OP_ADD, result, with_number(tape, OP_MUL, v, c / 8.0)));
        check_against_arb(tape);
    }
}

/* Intervals lose 1.7 bits in each pass of the stable map, and 0.5 in each rotation. */
static void a_stable_loop_needs_no_more_precision(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) map = tape_create();
    tape_add_output(map, "v", logistic_map(map, number(map, TYPE_F64, 0.3), 3.2, 1000));
    assert_true(check_against_arb(map) < -110);

    g_autoptr(Tape) turn = tape_create();
    uint32_t angle = number(turn, TYPE_F64, 0.9);
    uint32_t c = unary(turn, OP_COS, angle), s = unary(turn, OP_SIN, angle), u = c, v = s;
    for (int pass = 0; pass < 2000; pass++) {
        uint32_t products[4];
        for (int k = 0; k < 4; k++)
            products[k] = binary(turn, OP_MUL, k % 2 ? v : u, k == 0 || k == 3 ? c : s);
        u = binary(turn, OP_SUB, products[0], products[1]);
        v = binary(turn, OP_ADD, products[2], products[3]);
    }
    tape_add_output(turn, "u", u);
    assert_true(check_against_arb(turn) < -90);
}

static unsigned passes_until_settled(struct exact *exact, enum type type)
{
    for (unsigned passes = 1;; passes++) {
        struct exact_value value = exact_value(exact, 0, type);
        uint64_t differences = value.low_bits ^ value.high_bits;
        bool is_zero = value.high_bits == 0 && differences == type_sign_bit(type);
        if ((value.state == EXACT_ENCLOSED && (differences == 0 || is_zero)) ||
            !exact_refine(exact))
            return passes;
    }
}

/* The map loses 0.72 bits in each pass, so 2,000 of them need about 1,500. Doubling would take five
 * passes, and intervals would not end with 4,096 bits. */
static void a_chaotic_loop_goes_straight_to_its_precision(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) tape = tape_create();
    tape_add_output(tape, "v", logistic_map(tape, number(tape, TYPE_F64, 0.3), 3.9, 2000));
    struct exact *exact = exact_create(tape);
    struct exact_neighbours neighbours = {0};
    for (unsigned passes = 2; passes > 0; passes--) {
        exact_start(exact, NULL);
        exact_join(exact, &neighbours);
        assert_int_equal(passes_until_settled(exact, TYPE_F32), passes);
    }
    assert_in_range(mpfr_get_prec(lower(exact_interval(exact, 0))), 1400, 2600);
    exact_destroy(exact);
}

/* 1,074 bits after the point, and a few more, where doubling would take 2,048. */
static void a_hidden_zero_takes_the_precision_that_it_needs(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) tape = tape_of_postfix(TYPE_F64, "1 asin 0 acos -");
    struct exact *exact = exact_create(tape);
    exact_start(exact, NULL);
    assert_int_equal(passes_until_settled(exact, TYPE_F64), 4);
    assert_in_range(mpfr_get_prec(lower(exact_interval(exact, 0))), 1100, 1200);
    exact_destroy(exact);
}

static void undecidable_neighbours_are_soon_given_up(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) step = tape_of_postfix(TYPE_F64, "1 asin 0 acos / floor");
    g_autoptr(Tape) zero = tape_of_postfix(TYPE_F64, "1 asin 0 acos -");
    struct exact *of_step = exact_create(step), *of_zero = exact_create(zero);
    struct exact_neighbours neighbours = {0};
    for (int point = 0; point < 4; point++) {
        exact_start(of_step, NULL);
        exact_join(of_step, &neighbours);
        assert_int_equal(passes_until_settled(of_step, TYPE_F64), point < 2 ? 6 : 2);
    }
    exact_start(of_zero, NULL);
    exact_join(of_zero, &neighbours);
    assert_int_equal(passes_until_settled(of_zero, TYPE_F64), 4);
    exact_start(of_step, NULL);
    assert_int_equal(passes_until_settled(of_step, TYPE_F64), 6);
    exact_destroy(of_step);
    exact_destroy(of_zero);
}

/* The values are from mpmath. */
static void neighbours_leave_a_point_the_bits_that_its_sizes_need(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *postfix;
        double value;
    } cases[] = {
        {"400 exp sin", -0.18405580487350376},
        {"1500 exp cos", 0.4266970978813918},
        {"1e-100 cos 1 - 1e200 * 4.5 * floor", -3},
        {"1 asin 0 acos - abs", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Tape) tape = tape_of_postfix(TYPE_F64, cases[i].postfix);
        struct exact *exact = exact_create(tape);
        exact_start(exact, NULL);
        exact_join(exact, &(struct exact_neighbours){.failures = 2});
        passes_until_settled(exact, TYPE_F64);
        struct exact_value value = exact_value(exact, 0, TYPE_F64);
        assert_int_equal(value.low_bits, bits_of_double(cases[i].value));
        assert_int_equal(value.high_bits, bits_of_double(cases[i].value));
        exact_destroy(exact);
    }
}

static void giving_up_on_one_output_leaves_the_next_its_precision(void **state G_GNUC_UNUSED)
{
    g_autoptr(Tape) tape = tape_create();
    uint32_t right = unary(tape, OP_ASIN, number(tape, TYPE_F64, 1));
    uint32_t zero = binary(tape, OP_SUB, right, unary(tape, OP_ACOS, number(tape, TYPE_F64, 0)));
    tape_add_output(tape, "step", unary(tape, OP_FLOOR, zero));
    tape_add_output(tape, "zero", zero);
    struct exact *exact = exact_create(tape);
    exact_start(exact, NULL);
    exact_join(exact, &(struct exact_neighbours){.failures = 2});
    assert_int_equal(passes_until_settled(exact, TYPE_F64), 2);
    while (exact_value(exact, 1, TYPE_F64).high_bits != 0)
        assert_true(exact_refine(exact));
    exact_destroy(exact);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_derivative_is_the_true_one),
        cmocka_unit_test(a_stable_loop_needs_no_more_precision),
        cmocka_unit_test(a_chaotic_loop_goes_straight_to_its_precision),
        cmocka_unit_test(a_hidden_zero_takes_the_precision_that_it_needs),
        cmocka_unit_test(undecidable_neighbours_are_soon_given_up),
        cmocka_unit_test(neighbours_leave_a_point_the_bits_that_its_sizes_need),
        cmocka_unit_test(giving_up_on_one_output_leaves_the_next_its_precision),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    flint_cleanup();
    return failures;
}

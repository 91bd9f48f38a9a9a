/* Tier 2 on the expressions that defeat plain intervals. The digits are mpmath's, at 3000 bits. */
#include "core/eval/mpfr/exact.h"
#include "tests/unit/support/postfix.h"
#include "tests/unit/support/testing.h"

struct example {
    enum type type;
    const char *postfix;
    const char *text; /* to 18 digits; "undefined", or "open" where no precision can decide */
};

static void assert_texts(const struct example *examples, size_t count)
{
    for (const struct example *e = examples; e < examples + count; e++) {
        struct tape *written = tape_of_postfix(e->type, e->postfix);
        struct tape *lowered = tape_lower(written, NULL, NULL);
        struct tape *tape = tape_share(lowered);
        struct exact *exact = exact_create(tape);
        exact_start(exact, NULL);
        char digits[EXACT_TEXT_SIZE];
        const char *text = digits;
        if (!exact_text(exact, 0, 18, digits))
            text = exact_value(exact, 0, TYPE_F64).state == EXACT_UNDEFINED ? "undefined" : "open";
        if (!g_str_equal(text, e->text))
            fail_msg("%s is %s, not %s", e->postfix, e->text, text);
        exact_destroy(exact);
        tape_destroy(tape);
        tape_destroy(lowered);
        tape_destroy(written);
    }
}

static void cancellation_and_reduction_lose_nothing(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {TYPE_F64, "1e22 sin", "-0.852200849767188802"},
        {TYPE_F64, "0x1.6ac5b262ca1ffp+849 tan", "-2.13348538575370384e+18"},
        {TYPE_F32, "1e-8 exp 1 -", "9.99999998922528985e-09"},
        {TYPE_F32, "1 1e-30 cos -", "5.00000003171076856e-61"},
        {TYPE_F32, "1e38 1 + sqrt 1e38 sqrt -", "5.0000000799285788e-20"},
        {TYPE_F32, "43758.5453 1 sin * fract", "0.547532668752156502"},
        {TYPE_F32, "100 exp 3 fmod", "0.773741922415191609"},
        {TYPE_F32, "1e8 1 + 1e8 -", "1"},
        {TYPE_F32, "1e8 1 + rounded 1e8 -", "0"},
    };
    assert_texts(examples, G_N_ELEMENTS(examples));
}

static void the_range_is_unlimited(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {TYPE_F32, "1e6 exp", "3.03321539680208755e+434294"},
        {TYPE_F32, "100 erfc", "6.40596142492173204e-4346"},
        {TYPE_F64, "-2 -1075 pow", "-2.47032822920623272e-324"},
        {TYPE_F64, "1e308 1.5e308 hypot", "1.80277563773199467e+308"},
        {TYPE_F32, "1 1e30 exp + log", "1.00000001504746622e+30"},
        {TYPE_F32, "1e30 exp dup /", "1"},
        {TYPE_F32, "1e30 exp isinf", "0"},
        {TYPE_F32, "1500 tanh 1 lt", "1"},
        {TYPE_F32, "-1e30 exp neg floor", "-1"},
        {TYPE_F32, "-1e30 exp ceil", "1"},
        {TYPE_F32, "1e30 f16", "1.00000001504746622e+30"},
    };
    assert_texts(examples, G_N_ELEMENTS(examples));
}

static void ties_and_steps_are_exact_or_stay_open(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {TYPE_F32, "1 3 / 3 * floor", "1"},
        {TYPE_F32, "1 3 / 3 * 0x1p-24 + rounded", "1"},
        {TYPE_F32, "1 0x1p-24 + 0x1p-80 + bits", "1065353217"},
        {TYPE_F32, "5 3 / 1.5 * round", "3"},
        {TYPE_F32, "5 3 / 1.5 * rint", "2"},
        {TYPE_F32, "1 sin 1 sin - sqrt", "0"},
        {TYPE_F32, "1 9 / sqrt 3 * 1 eq", "1"},
        {TYPE_F32, "2 sqrt dup * floor", "2"},
        {TYPE_F32, "2 log exp 2 lt", "0"},
        {TYPE_F32, "1000.5 floor log 10 log / floor", "3"},
        {TYPE_F32, "2 1 lt 5 12 where sqrt 3 sqrt * ceil", "6"},
        {TYPE_F32, "1 asin 0 acos lt", "open"},
        {TYPE_F32, "3 sqrt abs erf 3 sqrt -1 copysign erf + 1 + floor", "open"},
    };
    assert_texts(examples, G_N_ELEMENTS(examples));
}

static void special_values_follow_annex_f(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {TYPE_F32, "-0 rsqrt", "neg_inf"},
        {TYPE_F32, "-0 sqrt", "-0"},
        {TYPE_F32, "1 1 -", "0"},
        {TYPE_F32, "-0 0 -", "-0"},
        {TYPE_F32, "0 -0 min", "-0"},
        {TYPE_F32, "-0 0 max", "0"},
        {TYPE_F32, "nan 2 min", "2"},
        {TYPE_F32, "-1 3 / ceil", "-0"},
        {TYPE_F32, "0 log", "neg_inf"},
        {TYPE_F32, "inf inf -", "nan"},
        {TYPE_F32, "nan 0 pow", "1"},
        {TYPE_F32, "-1 inf pow", "1"},
        {TYPE_F32, "-8 1 3 / pow", "nan"},
        {TYPE_F32, "inf nan hypot", "inf"},
        {TYPE_F32, "0 -0 atan2", "3.14159265358979324"},
    };
    assert_texts(examples, G_N_ELEMENTS(examples));
}

static void sinpi_has_ieee_754s_zeros(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {TYPE_F32, "-0 sinpi", "-0"},
        {TYPE_F32, "1 sinpi", "0"},
        {TYPE_F32, "-1 sinpi", "-0"},
        {TYPE_F32, "2 sinpi", "0"},
        {TYPE_F64, "-1e300 sinpi", "-0"},
        {TYPE_F32, "-1 3 / 3 * sinpi", "-0"},
        {TYPE_F32, "1.5 sinpi", "-1"},
        {TYPE_F32, "inf sinpi", "nan"},
        {TYPE_F32, "0.25 sinpi", "0.707106781186547524"},
        {TYPE_F32, "1e30 1 3 / + sinpi", "0.866025403784438647"},
        {TYPE_F32, "2 sqrt sinpi", "-0.96390253284987733"},
        {TYPE_F64, "0x1p-1074 sinpi", "1.55215300336595672e-323"},
    };
    assert_texts(examples, G_N_ELEMENTS(examples));
}

static void integers_wrap_or_have_no_answer(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {TYPE_U64, "18446744073709551615 2 *", "18446744073709551614"},
        {TYPE_I32, "-7 2 //", "-4"},
        {TYPE_I32, "-7 2 rem", "-1"},
        {TYPE_I8, "-128 -1 quot", "undefined"},
        {TYPE_U32, "1 32 <<", "undefined"},
        {TYPE_U32, "1 0 lt 1 0 quot 7 where", "7"},
        {TYPE_F32, "-0.5 u32", "0"},
        {TYPE_F32, "-1 u32", "undefined"},
        {TYPE_F32, "nan i32", "undefined"},
        {TYPE_F32, "-7 2 pow i32", "49"},
    };
    assert_texts(examples, G_N_ELEMENTS(examples));
}

static struct exact_errors errors_of(const char *postfix, uint64_t got_bits)
{
    struct tape *tape = tape_of_postfix(TYPE_F32, postfix);
    struct exact *exact = exact_create(tape);
    exact_start(exact, NULL);
    struct exact_errors errors = exact_errors(exact, 0, TYPE_F32, got_bits);
    exact_destroy(exact);
    tape_destroy(tape);
    return errors;
}

static void assert_bounds(struct exact_bounds bounds, double value)
{
    assert_true(fabs(bounds.low - value) <= value * 0x1p-51);
    assert_true(fabs(bounds.high - value) <= value * 0x1p-51);
}

static void errors_are_in_the_gap_on_the_results_side(void **state)
{
    (void)state;
    struct exact_errors sine = errors_of("1 sin", 0x3f576aa5);
    assert_bounds(sine.ulp, 0.530145201802245532);
    assert_bounds(sine.abs, 3.15991164328006227e-8);
    assert_bounds(sine.rel, 3.75522353156532643e-8);
    assert_false(sine.got_is_below);
    assert_bounds(errors_of("1", 0x3f7fffff).ulp, 1);
    assert_bounds(errors_of("1", 0x3f800001).ulp, 1);
    assert_bounds(errors_of("1500 tanh", 0x3f800001).ulp, 1);
    assert_bounds(errors_of("1 0x1p-44 +", 0x3f7fffff).ulp, 1 + 0x1p-20);
    assert_bounds(errors_of("1 0x1p-42 +", 0x3f7fffff).ulp, 0.5 + 0x1p-19);
    assert_bounds(errors_of("0", 3).ulp, 3);
    assert_bounds(errors_of("0", 1).rel, 0x1p-23);
}

static void one_op_is_rounded_once(void **state)
{
    (void)state;
    static const struct {
        enum op op;
        enum type type;
        uint64_t operands[3], nearest, toward_zero;
    } examples[] = {
        {OP_DIV, TYPE_F32, {0x3f800000, 0x40400000}, 0x3eaaaaab, 0x3eaaaaaa},
        {OP_MUL, TYPE_F32, {3, 0x3f000000}, 2, 1},
        {OP_MUL, TYPE_F16, {0x8001, 0x3800}, 0x8000, 0x8000},
        {OP_ADD, TYPE_F16, {0x7bff, 0x4c00}, 0x7c00, 0x7bff},
        {OP_EXP, TYPE_F32, {0x7f7fffff}, 0x7f800000, 0x7f7fffff},
        {OP_EXP, TYPE_F32, {0x7f800000}, 0x7f800000, 0x7f800000},
        {OP_TANH, TYPE_F32, {0x7f7fffff}, 0x3f800000, 0x3f7fffff},
        {OP_SIN, TYPE_F64, {1}, 1, 0},
        {OP_RSQRT, TYPE_F32, {0x80000000}, 0xff800000, 0xff800000},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        enum op op = examples[i].op;
        enum type type = examples[i].type;
        assert_int_equal(exact_round_op(op, type, ROUNDING_NEAREST, examples[i].operands),
                         examples[i].nearest);
        assert_int_equal(exact_round_op(op, type, ROUNDING_TOWARD_ZERO, examples[i].operands),
                         examples[i].toward_zero);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cancellation_and_reduction_lose_nothing),
        cmocka_unit_test(the_range_is_unlimited),
        cmocka_unit_test(ties_and_steps_are_exact_or_stay_open),
        cmocka_unit_test(special_values_follow_annex_f),
        cmocka_unit_test(sinpi_has_ieee_754s_zeros),
        cmocka_unit_test(integers_wrap_or_have_no_answer),
        cmocka_unit_test(errors_are_in_the_gap_on_the_results_side),
        cmocka_unit_test(one_op_is_rounded_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

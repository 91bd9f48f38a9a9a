/* The facts of a rule that the reference's own tests would seldom notice, against MPFR. */
#include "core/ir/function.h"

#include "tests/unit/support/testing.h"

static double value_at(const struct function_rule *rule, double x, double y)
{
    MPFR_DECL_INIT(a, 53);
    MPFR_DECL_INIT(b, 53);
    MPFR_DECL_INIT(result, 53);
    mpfr_set_d(a, x, MPFR_RNDN);
    mpfr_set_d(b, y, MPFR_RNDN);
    if (rule->mpfr)
        rule->mpfr(result, a, MPFR_RNDN);
    else
        rule->mpfr_of_two(result, a, b, MPFR_RNDN);
    return mpfr_get_d(result, MPFR_RNDN);
}

static void expect(bool holds, enum op op, const char *fact)
{
    if (!holds)
        fail_msg("the rule of %s is wrong about %s", op_info(op)->name, fact);
}

static void check_edge(enum op op, struct edge edge, double outward)
{
    const struct function_rule *rule = function_rule(op);
    double at_edge = value_at(rule, edge.at, 0);
    expect(isnan(value_at(rule, edge.at + outward, 0)) && !isnan(at_edge), op, "its domain");
    expect(edge.is_pole == (isinf(at_edge) != 0), op, "its pole");
}

static void edges_starts_and_limits_are_true(void **state G_GNUC_UNUSED)
{
    for (enum op op = 0; op < OP_COUNT; op++) {
        const struct function_rule *rule = function_rule(op);
        if (!rule)
            continue;
        if (rule->from.exists)
            check_edge(op, rule->from, -0x1p-40);
        if (rule->to.exists)
            check_edge(op, rule->to, 0x1p-40);
        for (int k = 0; rule->starts_as_x && k < 80; k++) {
            double x = ldexp(k % 2 ? 0.37 : -0.37, -k / 2);
            expect(fabs(value_at(rule, x, 0) / x - 1) <= fabs(x), op, "its start");
        }
        for (size_t k = 0; k < G_N_ELEMENTS(rule->limits); k++) {
            double limit = rule->limits[k];
            double end = value_at(rule, INFINITY, 0) == limit ? INFINITY : -INFINITY;
            bool is_limit = value_at(rule, end, 0) == limit &&
                            fabs(value_at(rule, copysign(3, end), 0)) < fabs(limit);
            expect(limit == 0 || is_limit, op, "its limits");
        }
    }
}

static bool is_near(double got, double right, double relative)
{
    if (right == 0 || !isfinite(right))
        return bits_of_double(got) == bits_of_double(right) || (isnan(got) && isnan(right));
    return fabs(got - right) <= fabs(right) * relative;
}

static void check_host_forms(enum op op, float x, float y)
{
    const struct function_rule *rule = function_rule(op);
    double right = value_at(rule, x, y);
    if (rule->host_f64 || rule->host_f64_of_two) {
        double got = rule->host_f64 ? rule->host_f64(x) : rule->host_f64_of_two(x, y);
        expect(is_near(got, right, 0x1p-48), op, "its f64 form");
    }
    if (rule->host_f32 || rule->host_f32_of_two) {
        float got = rule->host_f32 ? rule->host_f32(x) : rule->host_f32_of_two(x, y);
        expect(is_near(got, right, 0x1p-20), op, "its f32 form");
    }
}

static void host_forms_are_the_same_function(void **state G_GNUC_UNUSED)
{
    static const float points[] = {0, 0.001F, 0.3F, 0.5F, 1, 1.5F, 2, 3.7F, INFINITY, NAN};
    size_t count = G_N_ELEMENTS(points);
    for (enum op op = 0; op < OP_COUNT; op++)
        for (size_t i = 0; function_rule(op) && i < 2 * count; i++)
            for (size_t k = 0; k < count; k++)
                check_host_forms(op, i < count ? points[i] : -points[i - count], points[k]);
}

static void erf_next_to_1_rounds_as_mpfr_does(void **state G_GNUC_UNUSED)
{
    MPFR_DECL_INIT(x, 53);
    MPFR_DECL_INIT(got, 1024);
    MPFR_DECL_INIT(right, 1024);
    for (int k = 0; k < 120; k++) {
        mpfr_set_d(x, (k % 2 ? -1 : 1) * (17 + k * 0.0917), MPFR_RNDN);
        mpfr_rnd_t rounding = (mpfr_rnd_t[]){MPFR_RNDN, MPFR_RNDU, MPFR_RNDD}[k % 3];
        int ternary = function_rule(OP_ERF)->mpfr(got, x, rounding);
        expect(ternary * mpfr_erf(right, x, rounding) > 0 && mpfr_equal_p(got, right), OP_ERF,
               "its digits");
    }
}

static void erfc_from_its_continued_fraction_rounds_as_mpfr_does(void **state G_GNUC_UNUSED)
{
    MPFR_DECL_INIT(x, 200);
    mpfr_t got, right;
    for (int k = 0; k < 120; k++) {
        mpfr_inits2(k % 4 ? 128 : 26 + 3 * k, got, right, (mpfr_ptr)NULL);
        mpfr_sqrt_ui(x, 8 + k * k / 12, MPFR_RNDN);
        mpfr_rnd_t rounding = (mpfr_rnd_t[]){MPFR_RNDN, MPFR_RNDU, MPFR_RNDD}[k % 3];
        int ternary = function_rule(OP_ERFC)->mpfr(got, x, rounding);
        expect(ternary * mpfr_erfc(right, x, rounding) > 0 && mpfr_equal_p(got, right), OP_ERFC,
               "its digits");
        mpfr_clears(got, right, (mpfr_ptr)NULL);
    }
}

/* A range has a direction if, and with these ends only if, its samples all go that way. */
static void directions_are_true(void **state G_GNUC_UNUSED)
{
    enum {
        STEPS = 16
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    MPFR_DECL_INIT(low, 53);
    MPFR_DECL_INIT(high, 53);
    for (enum op op = 0; op < OP_COUNT; op++) {
        const struct function_rule *rule = function_rule(op);
        if (!function_has_shape(op, SHAPE_TURNING))
            continue;
        unsigned sure = 0, rounds = scaled(150);
        for (unsigned round = 0; round < rounds; round++) {
            double from = g_rand_double_range(random, rule->from.exists ? 0 : -8, 12);
            double width = exp2(g_rand_double_range(random, -6, 2.5));
            mpfr_set_d(low, from, MPFR_RNDN);
            mpfr_set_d(high, from + width, MPFR_RNDN);
            int direction = rule->direction(low, high);
            sure += direction != 0;
            for (int k = 0; direction != 0 && k < STEPS; k++) {
                double rise = rule->host_f64(from + width * (k + 1) / STEPS) -
                              rule->host_f64(from + width * k / STEPS);
                expect(rise * direction > 0, op, "its direction");
            }
        }
        expect(sure > rounds / 2, op, "most directions, which it leaves open");
    }
}

/* Most are in Abramowitz and Stegun's tables. */
static void special_functions_have_their_published_values(void **state G_GNUC_UNUSED)
{
    static const struct {
        enum op op;
        double x, value;
    } rows[] = {
        {OP_TGAMMA, 0.5, 1.7724538509},  {OP_TGAMMA, -0.5, -3.5449077018},
        {OP_LGAMMA, 1.5, -0.1207822376}, {OP_J0, 1, 0.7651976866},
        {OP_J1, 1, 0.4400505857},        {OP_Y0, 1, 0.0882569642},
        {OP_Y1, 1, -0.7812128213},       {OP_NORMCDF, 1, 0.8413447461},
        {OP_ERFINV, 0.5, 0.4769362762},  {OP_ERFCINV, 1.5, -0.4769362762},
        {OP_TANPI, 0.125, 0.4142135624},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        expect(fabs(value_at(function_rule(rows[i].op), rows[i].x, 0) - rows[i].value) < 1e-10,
               rows[i].op, "a published value");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edges_starts_and_limits_are_true),
        cmocka_unit_test(host_forms_are_the_same_function),
        cmocka_unit_test(erf_next_to_1_rounds_as_mpfr_does),
        cmocka_unit_test(erfc_from_its_continued_fraction_rounds_as_mpfr_does),
        cmocka_unit_test(directions_are_true),
        cmocka_unit_test(special_functions_have_their_published_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

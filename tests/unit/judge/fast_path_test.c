/* The fast path takes only strips for which it gives what the full verdicts give. */
#include "core/ir/plane.h"
#include "core/judge/config.h"
#include "core/judge/host/loops.h"
#include "tests/unit/support/testing.h"

struct trial {
    struct strip exact, got;
    union lane_plane plane;
    enum type type;
};

/* Gives the lane a baseline that lies so many ULP above its result. */
static void set_lane(struct trial *trial, size_t lane, double result, double ulp, double radius_ulp)
{
    double gap = ldexp(1, ilogb(result) + 1 - float_precision(trial->type));
    struct ball exact = exact_sum(result, ulp * gap);
    strip_set(&trial->exact, lane, ball_of(exact.head, exact.tail, radius_ulp * gap));
    strip_set(&trial->got, lane, ball_exact(result));
    plane_set(trial->type, &trial->plane, lane, float_from_double(trial->type, result));
}

static bool takes(const struct trial *trial, const struct tolerance *tolerance, enum isa isa,
                  struct chunk *part)
{
    struct criteria criteria = criteria_of(trial->type, tolerance);
    float ulps[STRIP_POINTS];
    return FOR_ISA(judge_loops, isa)
        ->fast_path(&criteria, trial->type, &trial->exact, &trial->plane, STRIP_POINTS, ulps, part);
}

static void an_rms_needs_errors_that_are_known_to_a_thousandth(void **state)
{
    (void)state;
    static struct trial trial = {.type = TYPE_F32};
    const struct tolerance rms = {
        .kind = TOLERANCE_BOUNDS, .ulp = -1, .abs = -1, .rel = -1, .rms = 1};
    struct chunk part;
    for (size_t i = 0; i < STRIP_POINTS; i++)
        set_lane(&trial, i, 0x1.8p40, 0x1p-4, 0x1p-13);
    assert_true(takes(&trial, &(struct tolerance){.kind = TOLERANCE_NONE}, isa_best(), &part));
    assert_false(takes(&trial, &rms, isa_best(), &part));
    for (size_t i = 0; i < STRIP_POINTS; i++)
        set_lane(&trial, i, 0x1.8p40, 0x1p-4, 0x1p-16);
    assert_true(takes(&trial, &rms, isa_best(), &part));
    assert_true(part.square_sums[1] == STRIP_POINTS * 0x1p13 * 0x1p13);
}

/* One lane is at or near a power of two, which may be an end of the type's normal range. */
static void fill_at_random(struct trial *trial, GRand *random)
{
    int precision = float_precision(trial->type);
    int ends[] = {float_min_exponent(trial->type), float_max_exponent(trial->type), 0, 3};
    for (size_t i = 0; i < STRIP_POINTS; i++)
        set_lane(trial, i, ldexp(g_rand_int_range(random, 9, 16), g_rand_int_range(random, -9, 3)),
                 g_rand_int_range(random, -300, 300) / 101.0, 0x1p-30);
    double power = ldexp(1, ends[g_rand_int_range(random, 0, 4)]);
    double steps = g_rand_int_range(random, -2, 3);
    set_lane(trial, g_rand_int_range(random, 0, STRIP_POINTS),
             power + steps * ldexp(power, 1 - precision),
             -steps + ldexp(g_rand_int_range(random, -1, 2), -g_rand_int_range(random, 0, 24)),
             g_rand_boolean(random) ? 0 : 0x1p-30);
}

static void it_agrees_with_the_full_verdicts(void **state)
{
    (void)state;
    static const enum type types[] = {TYPE_F16, TYPE_F32, TYPE_F64, TYPE_BF16};
    const struct tolerance tolerance = {
        .kind = TOLERANCE_BOUNDS, .ulp = 1.5, .abs = -1, .rel = -1, .rms = 1};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    static struct trial trial;
    static struct strip_verdicts verdicts;
    unsigned taken = 0, rounds = scaled(8000);
    for (unsigned round = 0; round < rounds; round++) {
        trial.type = types[round % G_N_ELEMENTS(types)];
        fill_at_random(&trial, random);
        enum isa isa = g_rand_int(random) % (isa_best() + 1);
        struct chunk fast, full;
        if (!takes(&trial, &tolerance, isa, &fast))
            continue;
        taken++;
        const struct judge_loops *loops = FOR_ISA(judge_loops, isa);
        struct criteria criteria = criteria_of(trial.type, &tolerance);
        criteria.rms_limit = -1;
        loops->judge(&criteria, &trial.exact, &trial.got, STRIP_POINTS, &verdicts);
        assert_true(loops->summarise(&verdicts, STRIP_POINTS, &full));
        if (trial.type == TYPE_F64 && full.counts[COUNT_UNRESOLVED] > 0)
            continue;
        assert_memory_equal(fast.counts, full.counts, sizeof fast.counts);
        assert_memory_equal(fast.histogram, full.histogram, sizeof fast.histogram);
        assert_true(fabs(fast.ulp_sum - full.ulp_sum) < 1e-3);
        assert_true(fabs(fast.square_sums[1] - full.square_sums[1]) <= 1e-9 * full.square_sums[1]);
        for (size_t i = 0; i < STRIP_POINTS; i++)
            assert_true(verdicts.abs[i] <= fast.abs_ceiling && verdicts.rel[i] <= fast.rel_ceiling);
    }
    assert_in_range(taken, rounds / 10, rounds - rounds / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_rms_needs_errors_that_are_known_to_a_thousandth),
        cmocka_unit_test(it_agrees_with_the_full_verdicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

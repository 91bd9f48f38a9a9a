/* The judge's loops over a strip or a chunk, compiled once for each instruction set. */

/* These passes put branches into loops that had none, and GCC then gives up on vectorising them. */
#ifndef __clang__
#pragma GCC optimize("no-thread-jumps", "no-tree-pre")
#endif

#include "core/judge/host/loops.h"
#include "core/ir/plane.h"
#include "core/judge/fast_path.h"
#include "core/judge/pair.h"

#include <string.h>

/* All narrow integers are alike to a digest, and so are all wide ones. */
#define FOR_TYPE(type, function, ...)                                                              \
    (type_is_float(type)          ? FOR_FLOAT_TYPE(type, function, __VA_ARGS__)                    \
     : type_lane_bytes(type) == 8 ? function(TYPE_U64, __VA_ARGS__)                                \
                                  : function(TYPE_U32, __VA_ARGS__))

static inline double scaled_squares(const double *errors, size_t count, int scale)
{
    double factor = power_of_two(square_scale_exponent(scale));
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += (errors[i] * factor) * (errors[i] * factor);
    return sum;
}

/* Doubles that are not negative order as their bits do, and integer maxima vectorise best. */
PORTABLE int64_t greater_bits(int64_t bits, double size)
{
    return MAX(bits, (int64_t)bits_of_double(size));
}

/* Sets a part's square_sums from the plain sum of the squares, which shows if they need a scale. */
static inline void set_square_sums(const double *errors, size_t count, double sum,
                                   struct chunk *part)
{
    int scale = square_scale_of(sqrt(sum));
    if (part->abs_ceiling > 0)
        part->square_sums[scale] =
            scale == square_scale_of(1) ? sum : scaled_squares(errors, count, scale);
}

/* The fast path. */

struct fast_path_scratch {
    _Alignas(64) double abs[STRIP_POINTS];
    float significands[STRIP_POINTS];
    double slack; /* of every lane's error as a float, short of that float's own rounding */
    double squares;
    double least_binade, greatest_binade;
    float least_significand, greatest_significand;
};

/* The errors as if every lane were ordinary. */
PORTABLE void fast_path_errors(enum type type, const struct strip *exact, const void *got,
                               size_t count, float *signed_ulps, struct fast_path_scratch *scratch,
                               struct chunk *part)
{
    double abs_ceiling = 0;
    double slack = 0;
    double squares = 0;
    double least = UNBOUNDED;
    double greatest = 0;
#pragma omp simd reduction(+ : squares) reduction(min : least) reduction(max : greatest, slack, abs_ceiling)
    for (size_t i = 0; i < count; i++) {
        uint64_t size = bits_of_double(fabs(exact->head[i]));
        struct ordinary point = ordinary_of_size(
            type, strip_get(exact, i), float_to_double(type, plane_get(type, got, i)), size);
        double binade = double_of_bits(size & ~FRACTION_MASK);
        bool is_none = fabs(point.signed_ulp) + point.radius_ulp < LEAST_ERROR_ULP;
        double abs = is_none ? 0.0 : point.abs;
        abs_ceiling = greater(abs_ceiling, is_none ? 0.0 : point.abs + exact->radius[i]);
        squares += abs * abs;
        slack = greater(slack, point.radius_ulp);
        least = lesser(least, binade);
        greatest = greater(greatest, binade);
        scratch->abs[i] = abs;
        scratch->significands[i] = point.significand;
        signed_ulps[i] = (float)(point.signed_ulp + ORDINARY_LEAST_ULP);
    }
    part->abs_ceiling = abs_ceiling * (1 + 0x1p-50);
    scratch->slack = slack;
    scratch->squares = squares;
    scratch->least_binade = least;
    scratch->greatest_binade = greatest;
}

/* Whether no error is too large. */
static bool fast_path_extremes(enum type type, const float *signed_ulps, size_t count,
                               struct fast_path_scratch *scratch, struct chunk *part)
{
    float ulp_sum = 0;
    float signed_sum = 0;
    float lowest = INFINITY;
    float highest = -INFINITY;
    float quotient = 0;
    float least = 2;
    float greatest = 1;
#pragma omp simd reduction(+ : ulp_sum, signed_sum) reduction(min : lowest, least) reduction(max : highest, quotient, greatest)
    for (size_t i = 0; i < count; i++) {
        float ulp = signed_ulps[i];
        float significand = scratch->significands[i];
        float own_quotient = fabsf(ulp) / significand;
        ulp_sum += fabsf(ulp);
        signed_sum += ulp;
        lowest = MIN(lowest, ulp);
        highest = MAX(highest, ulp);
        quotient = MAX(quotient, own_quotient);
        least = MIN(least, significand);
        greatest = MAX(greatest, significand);
    }
    if (!(ulp_sum < ORDINARY_MOST_ULP))
        return false;
    scratch->least_significand = least;
    scratch->greatest_significand = greatest;
    part->lowest_signed_ulp = part->highest_signed_ulp = 0;
    if (part->abs_ceiling == 0)
        return true;
    scratch->slack += 2 * ORDINARY_LEAST_ULP;
    part->ulp_sum = ulp_sum;
    part->signed_ulp_sum = signed_sum;
    part->lowest_signed_ulp = lowest;
    part->highest_signed_ulp = highest;
    part->ulp_ceiling = greater(-lowest, highest) * (1 + 0x1p-23) + scratch->slack;
    part->rel_ceiling = ordinary_rel_ceiling(type, quotient, scratch->slack);
    set_square_sums(scratch->abs, count, scratch->squares, part);
    return true;
}

/* Whether every lane is clear of the powers of two. The strip's extremes mostly show it. */
PORTABLE bool fast_path_is_clear(enum type type, const struct strip *exact, const void *got,
                                 size_t count, const struct fast_path_scratch *scratch)
{
    double margin = (double)ordinary_clearance(type) * 0x1p-52;
    if (scratch->least_binade >= ordinary_least(type) &&
        scratch->greatest_binade < power_of_two(float_max_exponent(type)) &&
        scratch->least_significand > 1 + 2 * margin &&
        scratch->greatest_significand < 2 - 2 * margin)
        return true;
    uint64_t unclear = 0;
    for (size_t i = 0; i < count; i++) {
        double result = float_to_double(type, plane_get(type, got, i));
        unclear |= ordinary_of(type, strip_get(exact, i), result).is_clear ? 0 : 1;
    }
    return unclear == 0;
}

/* Whether the strip's root mean square is as precise as verdict_of demands of each error. By the
 * triangle inequality, it is off by no more than the greatest radius. */
static bool fast_path_rms_is_precise(enum type type, size_t count,
                                     const struct fast_path_scratch *scratch,
                                     const struct chunk *part)
{
    double radius =
        scratch->slack * scratch->greatest_binade * power_of_two(1 - float_precision(type));
    bool is_unscaled = part->square_sums[square_scale_of(1)] > 0;
    return part->abs_ceiling == 0 ||
           (is_unscaled && radius <= 0x1p-11 * sqrt(scratch->squares / (double)count));
}

/* How many errors are above the boundary; -1 if some may be on either side. */
static int count_above(const float *signed_ulps, size_t count, double slack, double boundary,
                       const struct chunk *part)
{
    if (boundary > part->ulp_ceiling)
        return 0;
    float low = (float)(boundary * (1 - 0x1p-22) - slack);
    float high = (float)(boundary * (1 + 0x1p-22) + slack);
    if (part->lowest_signed_ulp > high || part->highest_signed_ulp < -high)
        return (int)count;
    int above_low = 0;
    int above_high = 0;
    for (size_t i = 0; i < count; i++) {
        above_low += fabsf(signed_ulps[i]) >= low ? 1 : 0;
        above_high += fabsf(signed_ulps[i]) > high ? 1 : 0;
    }
    return above_low == above_high ? above_high : -1;
}

static bool fast_path_counts(const struct criteria *criteria, const float *signed_ulps,
                             size_t count, double slack, struct chunk *part)
{
    int remaining = (int)count;
    for (int bin = 0; remaining > 0; bin++) {
        int above = bin == HISTOGRAM_BINS - 1
                        ? 0
                        : count_above(signed_ulps, count, slack, histogram_boundaries[bin], part);
        if (above < 0)
            return false;
        part->histogram[bin] = (uint16_t)(remaining - above);
        remaining = above;
    }
    int differ = count_above(signed_ulps, count, slack, 0.5, part);
    int over = 0;
    if (criteria->counts_over && differ > 0 && part->abs_ceiling > criteria->abs_limit &&
        part->rel_ceiling > criteria->rel_limit)
        over = criteria->ulp_boundary < 0.5
                   ? differ
                   : count_above(signed_ulps, count, slack, criteria->ulp_boundary, part);
    part->counts[COUNT_DIFFER] = (uint16_t)differ;
    part->counts[COUNT_OVER] = (uint16_t)over;
    bool may_excuse =
        criteria->abs_limit >= 0 || criteria->rel_limit >= 0 || criteria->allows_flush;
    return differ >= 0 && (over == 0 || (over > 0 && !may_excuse));
}

static bool fast_path(const struct criteria *criteria, enum type type, const struct strip *exact,
                      const void *got, size_t count, float *signed_ulps, struct chunk *part)
{
    if (!type_is_float(type))
        return false;
    struct fast_path_scratch scratch;
    *part = chunk_empty();
    FOR_FLOAT_TYPE(type, fast_path_errors, exact, got, count, signed_ulps, &scratch, part);
    return scratch.slack <= ORDINARY_SLACK &&
           fast_path_extremes(type, signed_ulps, count, &scratch, part) &&
           FOR_FLOAT_TYPE(type, fast_path_is_clear, exact, got, count, &scratch) &&
           (criteria->rms_limit < 0 || fast_path_rms_is_precise(type, count, &scratch, part)) &&
           fast_path_counts(criteria, signed_ulps, count, scratch.slack, part);
}

/* Pairs of targets. */

/* The first lane that mismatches, or, if steps is not zero, that is so many steps apart. */
static uint64_t find_point(struct pair_planes p, uint64_t steps)
{
    uint64_t sign = sign_to_flip(p.type);
    for (size_t i = 0;; i++) {
        struct difference d =
            difference_of(p.type, sign, plane_get(p.type, p.a, i), plane_get(p.type, p.b, i));
        bool is_excused = p.exclusions && p.exclusions[i] == COUNTED(COUNT_EXCUSED);
        if (!is_excused && (steps > 0 ? d.steps == steps : d.mismatch))
            return p.first + i;
    }
}

PORTABLE struct pair_extremes compare_as(enum type type, struct pair_planes p, bool has_exclusions,
                                         uint64_t sign, double *abs)
{
    uint64_t excused = 0;
    uint64_t mismatch = 0;
    uint64_t apart = 0;
    uint64_t max_steps = 0;
    int64_t max_abs = 0;
#pragma GCC ivdep
    for (size_t i = 0; i < p.count; i++) {
        bool is_excused = has_exclusions && p.exclusions[i] == COUNTED(COUNT_EXCUSED);
        uint64_t a = plane_get(type, p.a, i);
        uint64_t b = plane_get(type, p.b, i);
        struct difference d = difference_of(type, sign, a, is_excused ? a : b);
        excused += is_excused ? 1 : 0;
        mismatch += d.mismatch ? 1 : 0;
        apart += d.steps > 0 ? 1 : 0;
        max_steps = MAX(max_steps, d.steps);
        max_abs = greater_bits(max_abs, d.abs);
        abs[i] = d.abs;
    }
    return (struct pair_extremes){.differ = apart + mismatch,
                                  .mismatch = mismatch,
                                  .measured = p.count - excused - mismatch,
                                  .max_steps = max_steps,
                                  .max_abs = double_of_bits((uint64_t)max_abs)};
}

static struct pair_comparison compare(struct pair_planes planes)
{
    double abs[CHUNK_POINTS];
    struct pair_extremes found =
        planes.exclusions
            ? FOR_TYPE(planes.type, compare_as, planes, true, sign_to_flip(planes.type), abs)
            : FOR_TYPE(planes.type, compare_as, planes, false, sign_to_flip(planes.type), abs);
    return (struct pair_comparison){
        found, scaled_squares(abs, planes.count, square_scale_of(found.max_abs))};
}

/* Searches for a point's index only if it would replace the one in the tally. */
static void add_to_pair(struct pair_comparison comparison, struct pair_planes planes,
                        struct pair_tally *tally)
{
    struct pair_extremes found = comparison.extremes;
    const struct pair_extremes *known = &tally->extremes;
    bool leads =
        found.mismatch > 0 && (known->mismatch == 0 || planes.first < known->first_mismatch);
    found.first_mismatch = leads ? find_point(planes, 0) : UINT64_MAX;
    leads = found.max_steps > known->max_steps ||
            (found.max_steps > 0 && found.max_steps == known->max_steps &&
             planes.first < known->steps_point);
    found.steps_point = leads ? find_point(planes, found.max_steps) : UINT64_MAX;

    pair_extremes_merge(&tally->extremes, &found);
    square_sum_add(&tally->square_sum, comparison.squares, square_scale_of(found.max_abs));
}

/* Digests and full verdicts. */

/* In one loop, the chain of multiplications would be too long for the processor to overlap. */
PORTABLE uint64_t digest_as(enum type type, const void *plane, uint64_t first, size_t count)
{
    uint64_t sum = 0;
    uint64_t key = digest_key(first);
    for (size_t offset = 0; offset < count; offset += STRIP_POINTS) {
        _Alignas(64) uint64_t begun[STRIP_POINTS];
        size_t lanes = MIN(count - offset, (size_t)STRIP_POINTS);
        for (size_t i = 0; i < lanes; i++, key += digest_key(0))
            begun[i] = digest_begin(type, key, plane_get(type, plane, offset + i));
        for (size_t i = 0; i < lanes; i++)
            sum += digest_end(begun[i]);
    }
    return sum;
}

static uint64_t digest(enum type type, const void *plane, uint64_t first, size_t count)
{
    return FOR_TYPE(type, digest_as, plane, first, count);
}

PORTABLE bool is_uniform_as(enum type type, const void *plane, size_t count)
{
    uint64_t first = plane_get(type, plane, 0);
    size_t lane_bytes = type_lane_bytes(type);
    if (memcmp(plane, (const char *)plane + lane_bytes, (count - 1) * lane_bytes) == 0)
        return true;
    if (!type_is_float(type) || !float_is_nan(type, first))
        return false;
    uint32_t others = 0;
    for (size_t i = 0; i < count; i++)
        others |= float_is_nan(type, plane_get(type, plane, i)) ? 0 : 1;
    return others == 0;
}

static bool is_uniform(enum type type, const void *plane, size_t count)
{
    return FOR_TYPE(type, is_uniform_as, plane, count);
}

PORTABLE size_t keep_as(enum type type, const void *plane, size_t count, bool is_finite,
                        uint8_t *flags)
{
    /* Most strips are all of one kind, which is quicker to see than to flag. */
    uint32_t finite = 0;
    for (size_t i = 0; i < count; i++)
        finite += bits_are_finite(type, plane_get(type, plane, i)) ? 1 : 0;
    if (finite == (is_finite ? 0 : count)) {
        memset(flags, 0, count);
        return 0;
    }
    if (finite > 0 && finite < count) {
#pragma GCC ivdep
        for (size_t i = 0; i < count; i++)
            flags[i] &= bits_are_finite(type, plane_get(type, plane, i)) == is_finite;
    }
    uint16_t kept = 0;
    for (size_t i = 0; i < count; i++)
        kept += flags[i];
    return kept;
}

static size_t keep_by_finiteness(enum type type, const void *plane, size_t count, bool is_finite,
                                 uint8_t *flags)
{
    return FOR_TYPE(type, keep_as, plane, count, is_finite, flags);
}

PORTABLE void judge_as(struct criteria criteria, bool is_integer, bool has_extras,
                       bool allows_flush, const struct strip *exact, const struct strip *got,
                       size_t count, struct strip_verdicts *verdicts)
{
    criteria.is_integer = is_integer;
    criteria.has_extras = has_extras;
    criteria.allows_flush = allows_flush;
#pragma GCC ivdep
    for (size_t i = 0; i < strip_padded(count); i++)
        verdicts_set(verdicts, i, judge_point(criteria, strip_get(exact, i), strip_get(got, i)));
}

static void judge(const struct criteria *criteria, const struct strip *exact,
                  const struct strip *got, size_t count, struct strip_verdicts *verdicts)
{
    if (criteria->is_integer)
        judge_as(*criteria, true, true, false, exact, got, count, verdicts);
    else if (criteria->allows_flush)
        judge_as(*criteria, false, true, true, exact, got, count, verdicts);
    else if (criteria->has_extras)
        judge_as(*criteria, false, true, false, exact, got, count, verdicts);
    else
        judge_as(*criteria, false, false, false, exact, got, count, verdicts);
}

static void exclude(const uint64_t *exclusions, size_t count, struct strip_verdicts *verdicts)
{
#pragma GCC ivdep
    for (size_t i = 0; i < count; i++)
        verdicts_set(verdicts, i, verdict_with_exclusion(exclusions[i], verdicts_get(verdicts, i)));
}

static void sum_counts(const struct strip_verdicts *verdicts, size_t count, struct chunk *part)
{
    /* Every other byte, so that each count has sixteen bits to grow in. */
    const uint64_t alternate = 0x00ff00ff00ff00ff;
    uint64_t sums[2] = {0, 0};
    for (size_t i = 0; i < count; i++) {
        sums[0] += verdicts->counts[i] & alternate;
        sums[1] += verdicts->counts[i] >> 8 & alternate;
    }
    for (int kind = 0; kind < VERDICT_COUNTS; kind++)
        part->counts[kind] = (uint16_t)(sums[kind % 2] >> (kind / 2 * 16));
}

static void sum_errors(const struct strip_verdicts *v, size_t count, struct chunk *part)
{
    double ulp_sum = 0;
    double signed_sum = 0;
    int64_t ulp_ceiling = 0;
    int64_t abs_ceiling = 0;
    int64_t rel_ceiling = 0;
    double lowest = UNBOUNDED;
    double highest = -UNBOUNDED;
#pragma omp simd reduction(+ : ulp_sum, signed_sum) reduction(min : lowest) reduction(max : highest, ulp_ceiling, abs_ceiling, rel_ceiling)
    for (size_t i = 0; i < count; i++) {
        ulp_sum += fabs(v->signed_ulp[i]);
        signed_sum += v->signed_ulp[i];
        ulp_ceiling = greater_bits(ulp_ceiling, fabs(v->signed_ulp[i]) + v->ulp_slack[i]);
        abs_ceiling = greater_bits(abs_ceiling, v->abs[i] + v->abs_slack[i]);
        rel_ceiling = greater_bits(rel_ceiling, v->rel[i] + v->rel_slack[i]);
        lowest = lesser(lowest, v->signed_ulp[i]);
        highest = greater(highest, v->signed_ulp[i]);
    }
    part->ulp_sum = ulp_sum;
    part->signed_ulp_sum = signed_sum;
    part->ulp_ceiling = double_of_bits((uint64_t)ulp_ceiling);
    part->abs_ceiling = double_of_bits((uint64_t)abs_ceiling);
    part->rel_ceiling = double_of_bits((uint64_t)rel_ceiling);
    part->lowest_signed_ulp = (float)lowest;
    part->highest_signed_ulp = (float)highest;
}

static void sum_ulps_scaled(const struct strip_verdicts *v, size_t count, struct chunk *part)
{
    double scale = power_of_two(ulp_sums_exponent(part->ulp_ceiling));
    part->ulp_sum = part->signed_ulp_sum = 0;
    for (size_t i = 0; i < count; i++) {
        part->ulp_sum += fabs(v->signed_ulp[i]) * scale;
        part->signed_ulp_sum += v->signed_ulp[i] * scale;
    }
}

/* Counts the errors above each boundary that any reaches: most strips need only two or three. */
static bool fill_histogram(const struct strip_verdicts *v, size_t count, size_t measured,
                           struct chunk *part)
{
    size_t remaining = measured;
    uint64_t undecided = 0;
    int bin = 0;
    for (; bin < HISTOGRAM_BINS - 1 && part->ulp_ceiling >= histogram_boundaries[bin]; bin++) {
        uint64_t above = 0;
        for (size_t i = 0; i < count; i++) {
            double ulp = fabs(v->signed_ulp[i]);
            above += ulp > histogram_boundaries[bin] ? 1 : 0;
            undecided += straddles(ulp, v->ulp_slack[i], histogram_boundaries[bin]) ? 1 : 0;
        }
        part->histogram[bin] = (uint16_t)(remaining - above);
        remaining = above;
    }
    part->histogram[bin] = (uint16_t)remaining;
    return undecided == 0;
}

static bool summarise(const struct strip_verdicts *verdicts, size_t count, struct chunk *part)
{
    *part = chunk_empty();
    sum_counts(verdicts, count, part);
    size_t measured = count - chunk_unmeasured(part);
    if (measured == 0)
        return true;
    sum_errors(verdicts, count, part);
    if (ulp_sums_exponent(part->ulp_ceiling) != 0)
        sum_ulps_scaled(verdicts, count, part);
    set_square_sums(verdicts->abs, count, scaled_squares(verdicts->abs, count, square_scale_of(1)),
                    part);
    return fill_histogram(verdicts, count, measured, part);
}

static void mark(const struct strip_verdicts *verdicts, const struct chunk *part, size_t count,
                 uint16_t *marks)
{
    if (chunk_unmeasured(part) == 0 && part->counts[COUNT_FLUSHED] == 0) {
        for (size_t i = 0; i < count; i++)
            marks[i] = (uint16_t)mark_of_error(verdicts->signed_ulp[i]);
        return;
    }
#pragma GCC ivdep
    for (size_t i = 0; i < count; i++)
        marks[i] = (uint16_t)mark_of_verdict(verdicts->counts[i], verdicts->signed_ulp[i]);
}

static void mark_errors(const float *signed_ulps, size_t count, uint16_t *marks)
{
    for (size_t i = 0; i < count; i++)
        marks[i] = (uint16_t)mark_of_float(signed_ulps[i], fabsf(signed_ulps[i]) <= 5e-7F);
}

PORTABLE void round_as(enum type type, const struct strip *exact, size_t count, void *plane)
{
    for (size_t i = 0; i < count; i++) {
        struct ball ball = strip_get(exact, i);
        plane_set(type, plane, i,
                  type_is_float(type) ? ball_round(type, ball).bits : integer_of_ball(type, ball));
    }
}

static void round_roughly(enum type type, const struct strip *exact, size_t count, void *plane)
{
    FOR_FLOAT_TYPE(type, round_as, exact, count, plane);
}

const struct judge_loops FOR_THIS_ISA(judge_loops) = {
    digest,    is_uniform, keep_by_finiteness, fast_path, mark_errors, judge, exclude,
    summarise, mark,       round_roughly,      compare,   add_to_pair,
};

/* What a thread needs to rule on a result under "spec", beyond the rules that it shares with the
 * host's loops. It ends kernel.h, but only in the kernels that need it.
 *
 * Arithmetic gives the same bits on the device as on the host, but the two libraries differ, by
 * less than the radius of a function's ball. So a plan that calls the library runs twice: with
 * balls so wide that they hold the host's, and with balls so narrow that they lie within them. The
 * device rules only where both runs agree. */
#pragma once

#include "core/eval/spec/arrays.h"
#include "core/eval/spec/compute.h"
#include "core/eval/spec/integers.h"

/* What only the host can find is undefined for this op. It outranks every other, and so it reaches
 * the outputs that depend on it. */
#define BLAME_UNDECIDED OP_COUNT

PORTABLE bool range_is_undecided(struct range a)
{
    return range_blame(a) == BLAME_UNDECIDED;
}

PORTABLE struct range undecided_if(bool condition, struct range a)
{
    return condition ? undefined_by(BLAME_UNDECIDED, range_of(0.0, 0.0, 0)) : a;
}

/* A range, and whether the other run may find another. */
struct finding {
    struct range range;
    bool may_differ;
};

PORTABLE struct finding finding_of(struct range range, bool may_differ)
{
    struct finding finding = {range, may_differ};
    return finding;
}

/* A mirror image shrinks as the exact value's range grows, so where the runs may differ, it gets a
 * margin of its own. */
PORTABLE struct range range_mirror_in_run(bool may_differ, bool is_wide_run, struct range a,
                                          struct range exact)
{
    double margin = range_magnitude(exact) * 0x1p-40;
    margin = may_differ && exact.low < exact.high && margin < UNBOUNDED ? margin : 0.0;
    return undecided_if(range_is_undecided(exact),
                        range_mirror(a, exact, is_wide_run ? margin : -margin));
}

PORTABLE struct range range_or_fallback_in_run(struct range a, struct range b)
{
    return undecided_if(range_is_undecided(a), range_or_fallback(a, b));
}

/* The operands of a function within its domain, and its result so far. */
struct corners {
    struct range a, b, c;
    uint32_t a_bits, b_bits, c_bits; /* see corner_bits */
    uint32_t count;
    struct finding found;
};

PORTABLE uint32_t corner_bits_of(struct computation rule, struct range a)
{
    return corner_bits(rule, !range_is_point(a), range_crosses_zero(a));
}

PORTABLE struct corners corners_of(struct computation rule, struct range a, struct range b,
                                   struct range c)
{
    struct corners corners;
    struct range result = range_begin(a, b, c);
    corners.a = range_clip(rule, a, result.flags);
    corners.b = rule.arity > 1 ? range_clip(rule, b, corners.a.flags) : corners.a;
    corners.c = rule.arity > 2 ? range_clip(rule, c, corners.b.flags) : corners.b;
    result.flags = corners.c.flags;
    corners.a_bits = corner_bits_of(rule, corners.a);
    corners.b_bits = rule.arity > 1 ? corner_bits_of(rule, corners.b) : 0;
    corners.c_bits = rule.arity > 2 ? corner_bits_of(rule, corners.c) : 0;
    corners.count =
        result.flags >= FLAG_SKIPPED ? 0 : 1U << (corners.a_bits + corners.b_bits + corners.c_bits);
    corners.found = finding_of(result, false);
    return corners;
}

/* The bits of the argument that the low bits of a corner's number choose. */
PORTABLE uint64_t argument_at(struct range a, uint32_t bits, uint32_t corner)
{
    uint32_t choice = corner & ((1U << bits) - 1);
    struct range ends = choice & 2 ? zeros_within(a) : a;
    return bits_of_double(choice & 1 ? ends.high : ends.low);
}

/* What a library's radius is multiplied by. A ball that is more than a point stays so. */
PORTABLE double radius_scale(bool is_wide_run)
{
    return is_wide_run ? 3.0 : 0x1p-20;
}

/* Adds what the function's ball at one corner allows. a, b and x are as in ends_with_error. */
PORTABLE struct finding finding_with_corner(struct computation rule, struct finding found,
                                            struct ball exact, double scale, struct range a,
                                            struct range b, struct range x)
{
    bool may_differ = found.may_differ | ((scale != 1) & (exact.radius > 0));
    exact.radius *= scale;
    struct ends ends = ends_of_ball(rule.is_f64, exact);
    if (rule.wave_rate > 0)
        ends = ends_widen_for_wave(ends, a, rule.wave_rate);
    if (rule.direction == DIRECTION_INWARD)
        ends = ends_with_error(rule.form, rule, ends, a, b, x);
    struct range result =
        range_with_ends(rule.direction, rule.is_f64, rule.rounding, found.range, ends);
    return finding_of(undecided_if(ball_is_open(rule.is_f64, exact),
                                   with_prescribed_zero(rule, result, exact, a, b)),
                      may_differ);
}

PORTABLE struct finding corners_finish(struct computation rule, struct corners corners,
                                       struct range a, struct range b)
{
    struct range result = corners.found.range;
    if (corners.count > 1) {
        result = undefined_if(escapes_corners(rule, a, b, result), rule.blame, result);
        result = undecided_if(rule.escape == ESCAPE_AT_TURN, result);
    }
    return finding_of(range_finish_skipped(result), corners.found.may_differ);
}

PORTABLE struct elements elements_of(struct range *first, uint32_t count, bool is_float)
{
    struct elements elements = {first, count, 1, is_float};
    return elements;
}

/* The arms that a point takes. With neither, it loses what they would set. */
PORTABLE bool may_be_true(struct range condition)
{
    return !range_is_undefined(condition) && high_key(condition) != 0;
}

PORTABLE bool may_be_false(struct range condition)
{
    return !range_is_undefined(condition) && low_key(condition) == 0;
}

PORTABLE struct ruling ruling_of_run(enum type type, struct range allowed, uint64_t got)
{
    enum spec_verdict verdict = (enum spec_verdict)range_verdict(type, allowed, got);
    return ruling_of(range_is_undecided(allowed) ? SPEC_VERDICT_UNDECIDED : verdict,
                     verdict == SPEC_VERDICT_UNDEFINED ? (enum op)range_blame(allowed) : OP_COUNT);
}

PORTABLE struct ruling ruling_of_both(struct ruling wide, struct ruling narrow)
{
    bool agree = wide.verdict == narrow.verdict && wide.blame == narrow.blame;
    return ruling_of(agree ? wide.verdict : SPEC_VERDICT_UNDECIDED, wide.blame);
}

/* Functions: correctly rounded on the ideal device, and otherwise the host's scalar libm. Calling
 * through pointers keeps the compiler from putting its own or vector versions in their place. */
#include "core/eval/interpreter/ops.h"
#include "core/eval/reference.h"
#include "core/ir/function.h"

#include <float.h>

/* A count that f32 would round goes through f64, so that an odd one stays odd. */
static float integer_power_f32(float x, int32_t count)
{
    return (double)(float)count == count ? powf(x, (float)count) : (float)pow(x, count);
}

static void run_f32(struct op_strip strip)
{
    if (strip_is_approximate(strip.op)) {
        enum simd_estimate kind = strip.op == OP_FAST_RECIP   ? ESTIMATE_RECIPROCAL
                                  : strip.op == OP_FAST_RSQRT ? ESTIMATE_RSQRT
                                                              : ESTIMATE_QUOTIENT;
        simd_estimate(kind, strip.operands[0], strip.operands[1], strip.result, strip.count);
        return;
    }
    const uint32_t *a = strip.operands[0];
    const uint32_t *b = strip.operands[1];
    const int32_t *counts = strip.operands[1];
    uint32_t *result = strip.result;
    const struct function_rule rule = *function_rule(strip.op);
    if (rule.host_f32)
#pragma GCC unroll 8
        for (size_t i = 0; i < strip.count; i++)
            result[i] = bits_of_float(rule.host_f32(float_of_bits(a[i])));
    else if (rule.host_f32_of_two)
        for (size_t i = 0; i < strip.count; i++)
            result[i] =
                bits_of_float(rule.host_f32_of_two(float_of_bits(a[i]), float_of_bits(b[i])));
    else if (rule.host_f64)
        for (size_t i = 0; i < strip.count; i++)
            result[i] = bits_of_float((float)rule.host_f64(float_of_bits(a[i])));
    else if (rule.host_f64_of_two)
        for (size_t i = 0; i < strip.count; i++)
            result[i] = bits_of_float(
                (float)rule.host_f64_of_two(float_of_bits(a[i]), float_of_bits(b[i])));
    else
        for (size_t i = 0; i < strip.count; i++)
            result[i] = bits_of_float(integer_power_f32(float_of_bits(a[i]), counts[i]));
}

static void run_f64(struct op_strip strip)
{
    const uint64_t *a = strip.operands[0];
    const uint64_t *b = strip.operands[1];
    const int32_t *counts = strip.operands[1];
    uint64_t *result = strip.result;
    const struct function_rule rule = *function_rule(strip.op);
    if (rule.host_f64)
        for (size_t i = 0; i < strip.count; i++)
            result[i] = bits_of_double(rule.host_f64(double_of_bits(a[i])));
    else if (rule.host_f64_of_two)
        for (size_t i = 0; i < strip.count; i++)
            result[i] =
                bits_of_double(rule.host_f64_of_two(double_of_bits(a[i]), double_of_bits(b[i])));
    else
        for (size_t i = 0; i < strip.count; i++)
            result[i] = bits_of_double(pow(double_of_bits(a[i]), counts[i]));
}

static void convert(enum type to, void *result, enum type from, const void *plane, size_t count)
{
    strip_compute(&(struct op_strip){.op = OP_CONVERT,
                                     .type = from,
                                     .result_type = to,
                                     .count = count,
                                     .operands = {plane},
                                     .result = result});
}

static void run_in_f32(const struct op_strip *strip)
{
    uint32_t planes[3][STRIP_MAX_LANES];
    struct op_strip wide = *strip;
    unsigned floats = strip->op == OP_POWN ? 1 : op_info(strip->op)->arity;
    for (unsigned i = 0; i < floats; i++) {
        convert(TYPE_F32, planes[i], strip->type, strip->operands[i], strip->count);
        wide.operands[i] = planes[i];
    }
    wide.result = planes[2];
    run_f32(wide);
    convert(strip->type, strip->result, TYPE_F32, planes[2], strip->count);
}

/* Correctly rounded functions. */

static bool is_limit(enum op op, double value)
{
    const double *limits = function_rule(op)->limits;
    return value != 0 && (value == limits[0] || value == limits[1]);
}

/* Also decides what a ball alone cannot: that a saturated function falls short of its limit. */
static struct rounded round_result(enum op op, enum type type, enum rounding rounding,
                                   struct ball result)
{
    if (rounding == ROUNDING_NEAREST)
        return ball_round(type, result);
    bool is_saturated =
        is_limit(op, result.head) && result.radius > 0 && ball_spread(result) < 0x1p-54;
    return is_saturated ? (struct rounded){float_from_double(type, result.head) - 1, true}
                        : ball_round_toward_zero(type, result);
}

static bool round_all_at_once(struct evaluator *evaluator, enum op op, enum type type,
                              enum rounding rounding, const void *const *operands, size_t count,
                              void *results)
{
    evaluator_run_span(evaluator, operands, count);
    struct rounded rounded =
        round_result(op, type, rounding, strip_get(enclosure_output(evaluator->first, 0), 0));
    for (size_t i = 0; rounded.is_certain && i < count; i++)
        plane_set(type, results, i, rounded.bits);
    return rounded.is_certain;
}

/* Not certain for a subnormal result, which has fewer digits than its scaled value. */
static struct rounded round_scaled(enum rounding rounding, struct scaled_ball result)
{
    struct rounded rounded = rounding == ROUNDING_NEAREST
                                 ? ball_round(TYPE_F64, result.ball)
                                 : ball_round_toward_zero(TYPE_F64, result.ball);
    double value = scalbln(double_of_bits(rounded.bits), result.exponent);
    return (struct rounded){bits_of_double(value), rounded.is_certain &&
                                                       ball_is_plain(result.ball) &&
                                                       fabs(value) > DBL_MIN && isfinite(value)};
}

static void round_open(struct evaluator *evaluator, enum op op, enum type type,
                       enum rounding rounding, const void *const *operands, const uint16_t *lanes,
                       size_t count, void *results)
{
    const struct tape *tape = evaluator->reference->tape;
    struct scaled_ball wide[STRIP_POINTS];
    if (type == TYPE_F64)
        evaluator_run_wide(evaluator, operands, lanes, count, 0, NULL, wide);
    for (size_t i = 0; i < count; i++) {
        struct rounded rounded = {0, false};
        if (type == TYPE_F64)
            rounded = round_scaled(rounding, wide[i]);
        uint64_t bits[2];
        for (uint32_t k = 0; k < tape->input_count; k++)
            bits[k] = plane_get(tape->inputs[k].type, operands[k], lanes[i]);
        plane_set(type, results, lanes[i],
                  rounded.is_certain ? rounded.bits : exact_round_op(op, type, rounding, bits));
    }
}

/* exact_round_op over planes, at the speed of tier 1. */
static void reference_round_op(enum op op, enum type type, enum rounding rounding,
                               const void *const *operand_planes, size_t count, void *result_plane)
{
    struct evaluator *evaluator = evaluator_of_op(op, type, false);
    const struct tape *tape = evaluator->reference->tape;
    if (count >= STRIP_POINTS &&
        round_all_at_once(evaluator, op, type, rounding, operand_planes, count, result_plane))
        return;

    for (size_t first = 0; first < count; first += STRIP_POINTS) {
        size_t lanes = MIN(count - first, (size_t)STRIP_POINTS);
        const void *operands[2];
        for (uint32_t k = 0; k < tape->input_count; k++)
            operands[k] = plane_from(tape->inputs[k].type, operand_planes[k], first);
        void *results = (char *)result_plane + first * type_lane_bytes(type);

        uint64_t is_open[STRIP_POINTS];
        enclosure_run(evaluator->first, operands, lanes);
        const struct strip *balls = enclosure_output(evaluator->first, 0);
        if (!evaluator->loops->round(type, rounding, balls, lanes, results, is_open))
            continue;
        uint16_t open[STRIP_POINTS];
        size_t open_count = 0;
        for (size_t i = 0; i < lanes; i++) {
            if (!is_open[i])
                continue;
            struct rounded rounded = round_result(op, type, rounding, strip_get(balls, i));
            plane_set(type, results, i, rounded.bits);
            if (!rounded.is_certain)
                open[open_count++] = (uint16_t)i;
        }
        if (open_count > 0)
            round_open(evaluator, op, type, rounding, operands, open, open_count, results);
    }
}

static bool runs_on_host(const struct op_strip *strip)
{
    const struct function_rule *rule = function_rule(strip->op);
    if (!rule || rule->is_arithmetic)
        return true;
    return !strip->ideal && (rule->host_f64 || rule->host_f64_of_two || strip->op == OP_POWN);
}

void strip_function(const struct op_strip *strip)
{
    if (!runs_on_host(strip))
        reference_round_op(strip->op, strip->type,
                           strip->toward_zero ? ROUNDING_TOWARD_ZERO : ROUNDING_NEAREST,
                           strip->operands, strip->count, strip->result);
    else if (strip->type == TYPE_F64)
        run_f64(*strip);
    else if (strip->type == TYPE_F32)
        run_f32(*strip);
    else
        run_in_f32(strip);
}

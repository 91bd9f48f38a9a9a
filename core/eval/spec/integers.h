/* The rules of ACTION_INTEGER and ACTION_CAST at one point. An integer that an uncertain value
 * scrambles is undefined. Portable: see core/base/portable.h. */
#pragma once

#include "core/eval/spec/range.h"

/* A signed integer of 128 bits, which the devices' languages lack. */
struct i128 {
    int64_t high;
    uint64_t low;
};

PORTABLE struct i128 i128_of_parts(int64_t high, uint64_t low)
{
    struct i128 value = {high, low};
    return value;
}

PORTABLE struct i128 i128_of(int64_t value)
{
    return i128_of_parts(value >> 63, (uint64_t)value);
}

PORTABLE struct i128 i128_of_bits(enum type type, uint64_t bits)
{
    return type == TYPE_U64 ? i128_of_parts(0, bits) : i128_of(integer_extend(type, bits));
}

PORTABLE struct i128 i128_add(struct i128 a, struct i128 b)
{
    return i128_of_parts(a.high + b.high + (a.low + b.low < a.low ? 1 : 0), a.low + b.low);
}

PORTABLE struct i128 i128_sub(struct i128 a, struct i128 b)
{
    /* The borrow comes first, since the widest product's ends are nearly 2^127 apart. */
    return i128_of_parts(a.high - (a.low < b.low ? 1 : 0) - b.high, a.low - b.low);
}

/* The product must fit. */
PORTABLE struct i128 i128_mul(struct i128 a, struct i128 b)
{
    uint64_t a_low = a.low & 0xffffffff, b_low = b.low & 0xffffffff;
    uint64_t first = (a.low >> 32) * b_low + (a_low * b_low >> 32);
    uint64_t second = a_low * (b.low >> 32) + (first & 0xffffffff);
    uint64_t carried = (a.low >> 32) * (b.low >> 32) + (first >> 32) + (second >> 32);
    return i128_of_parts((int64_t)(carried + (uint64_t)a.high * b.low + a.low * (uint64_t)b.high),
                         a.low * b.low);
}

PORTABLE bool i128_less(struct i128 a, struct i128 b)
{
    return a.high < b.high || (a.high == b.high && a.low < b.low);
}

PORTABLE struct i128 i128_min(struct i128 a, struct i128 b)
{
    return i128_less(a, b) ? a : b;
}

PORTABLE struct i128 i128_max(struct i128 a, struct i128 b)
{
    return i128_less(a, b) ? b : a;
}

/* Integers by their values, with room for any sum. */
struct integer_span {
    struct i128 low, high;
};

PORTABLE struct integer_span span_between(struct i128 low, struct i128 high)
{
    struct integer_span span = {low, high};
    return span;
}

PORTABLE struct integer_span span_unbounded(void)
{
    return span_between(i128_of(1), i128_of(0));
}

PORTABLE struct integer_span span_of_range(enum type type, struct range a)
{
    return span_between(i128_of_bits(type, key_bits(type, low_key(a))),
                        i128_of_bits(type, key_bits(type, high_key(a))));
}

/* For a product, a quotient or a right shift. Only the first can leave the type. */
PORTABLE struct integer_span span_of_corners(enum op op, enum type type, struct integer_span a,
                                             struct integer_span b)
{
    struct integer_span span = a;
    for (int corner = 0; corner < 4; corner++) {
        struct i128 left = corner & 1 ? a.high : a.low, right = corner & 2 ? b.high : b.low;
        struct i128 value =
            op == OP_MUL ? i128_mul(left, right)
                         : i128_of_bits(type, integer_op(op, type, left.low & type_mask(type),
                                                         right.low & type_mask(type)));
        span = corner == 0 ? span_between(value, value)
                           : span_between(i128_min(span.low, value), i128_max(span.high, value));
    }
    return span;
}

/* A comparison depends only on the signs that a - b may have, so the rule for floats serves. */
PORTABLE struct integer_span span_compare(enum op op, struct integer_span a, struct integer_span b)
{
    int least = (int)i128_less(b.high, a.low) - (int)i128_less(a.low, b.high);
    int greatest = (int)i128_less(b.low, a.high) - (int)i128_less(a.high, b.low);
    return span_of_range(TYPE_BOOL,
                         range_select(op, range_of(least, greatest, 0), range_of(0.0, 0.0, 0)));
}

PORTABLE struct integer_span span_product(enum type type, struct integer_span a,
                                          struct integer_span b)
{
    struct i128 most = i128_of_parts(0, ~(uint64_t)0 >> 1);
    return i128_less(most, i128_max(a.high, b.high)) ? span_unbounded()
                                                     : span_of_corners(OP_MUL, type, a, b);
}

PORTABLE struct integer_span span_shift(enum op op, enum type type, struct integer_span a,
                                        struct integer_span count)
{
    if (count.low.high < 0 || count.high.low >= (uint64_t)type_bits(type))
        return span_unbounded();
    if (op == OP_SHR)
        return span_of_corners(OP_SHR, type, a, count);
    return span_product(type, a,
                        span_between(i128_of_parts(0, (uint64_t)1 << count.low.low),
                                     i128_of_parts(0, (uint64_t)1 << count.high.low)));
}

PORTABLE struct integer_span span_logic(enum op op, struct integer_span a, struct integer_span b)
{
    bool a_is_signed = a.low.high < 0, b_is_signed = b.low.high < 0;
    if (op == OP_AND && !(a_is_signed && b_is_signed))
        return span_between(i128_of(0), a_is_signed   ? b.high
                                        : b_is_signed ? a.high
                                                      : i128_min(a.high, b.high));
    if (a_is_signed || b_is_signed)
        return span_unbounded();
    uint64_t ones = a.high.low | b.high.low;
    for (int reach = 1; reach < 64; reach *= 2)
        ones |= ones >> reach;
    return span_between(op == OP_OR ? i128_max(a.low, b.low) : i128_of(0), i128_of_parts(0, ones));
}

PORTABLE struct integer_span span_quotient(enum type type, struct integer_span a,
                                           struct integer_span b)
{
    bool may_overflow = b.high.high < 0 && (a.low.low & type_mask(type)) == type_sign_bit(type);
    bool may_divide_by_zero = !i128_less(i128_of(0), b.low) && b.high.high >= 0;
    return may_overflow || may_divide_by_zero ? span_unbounded()
                                              : span_of_corners(OP_QUOT, type, a, b);
}

PORTABLE struct integer_span span_remainder(struct integer_span a, struct integer_span b)
{
    struct i128 zero = i128_of(0), most = i128_sub(b.high, i128_of(1));
    if (!i128_less(zero, b.low))
        return span_unbounded();
    return span_between(i128_max(i128_min(a.low, zero), i128_sub(zero, most)),
                        i128_min(i128_max(a.high, zero), most));
}

/* Before wrapping. */
PORTABLE struct integer_span span_apply(enum op op, enum type type, struct integer_span a,
                                        struct integer_span b)
{
    struct integer_span negated =
        span_between(i128_sub(i128_of(0), a.high), i128_sub(i128_of(0), a.low));
    switch (op) {
    case OP_CONVERT:
        return a;
    case OP_ADD:
        return span_between(i128_add(a.low, b.low), i128_add(a.high, b.high));
    case OP_SUB:
        return span_between(i128_sub(a.low, b.high), i128_sub(a.high, b.low));
    case OP_MUL:
        return span_product(type, a, b);
    case OP_NEG:
        return negated;
    case OP_NOT:
        return span_between(i128_sub(i128_of(-1), a.high), i128_sub(i128_of(-1), a.low));
    case OP_ABS:
        return span_between(i128_max(i128_of(0), i128_max(a.low, negated.low)),
                            i128_max(negated.high, a.high));
    case OP_MIN:
        return span_between(i128_min(a.low, b.low), i128_min(a.high, b.high));
    case OP_MAX:
        return span_between(i128_max(a.low, b.low), i128_max(a.high, b.high));
    case OP_QUOT:
        return span_quotient(type, a, b);
    case OP_REM:
        return span_remainder(a, b);
    case OP_SHL:
    case OP_SHR:
        return span_shift(op, type, a, b);
    case OP_AND:
    case OP_OR:
    case OP_XOR:
        return span_logic(op, a, b);
    default:
        return span_compare(op, a, b);
    }
}

PORTABLE struct range range_of_span(enum type type, enum op blame, struct integer_span span,
                                    int64_t flags)
{
    int64_t low = integer_key(type, span.low.low & type_mask(type));
    int64_t high = integer_key(type, span.high.low & type_mask(type));
    struct i128 width = i128_sub(span.high, span.low);
    bool wraps_as_one =
        width.high == 0 && low <= high && (uint64_t)high - (uint64_t)low == width.low;
    return undefined_if(!wraps_as_one, blame, range_of_keys(low, high, flags));
}

/* As if each operand were its low end. The result has the operands' type. This has no branches. */
PORTABLE struct range range_of_integer_points(enum op op, enum type type, enum op blame,
                                              struct range a, struct range b)
{
    uint64_t left = key_bits(type, low_key(a)), right = key_bits(type, low_key(b));
    int64_t key = integer_key(type, integer_op(op, type, left, right));
    return undefined_if(!integer_op_is_defined(op, type, left, right), blame,
                        range_of_keys(key, key, flags_join(a.flags, b.flags)));
}

PORTABLE struct range range_of_integers(enum op op, enum type type, enum type operand_type,
                                        enum op blame, struct range a, struct range b)
{
    struct range unknown = range_of_keys(0, 0, flags_join(a.flags, b.flags));
    if (range_is_undefined(unknown))
        return unknown;
    if (op != OP_CONVERT && !op_compares(op) && range_is_point(a) && range_is_point(b))
        return range_of_integer_points(op, type, blame, a, b);
    struct integer_span span = span_apply(op, operand_type, span_of_range(operand_type, a),
                                          span_of_range(operand_type, b));
    return range_of_span(type, blame, span, unknown.flags);
}

PORTABLE int64_t truncated_key(enum type type, double x)
{
    return type == TYPE_U64 ? integer_key(type, (uint64_t)x) : (int64_t)x;
}

PORTABLE struct range range_truncate(enum type type, enum op blame, struct range a)
{
    bool is_signed = type_is_signed_integer(type);
    double end = power_of_two(type_bits(type) - (is_signed ? 1 : 0));
    if (range_may_be_nan(a) || !(a.low + (is_signed ? end : 0.0) > -1 && a.high < end))
        return undefined_if(true, blame, range_of_keys(0, 0, a.flags));
    return range_of_keys(truncated_key(type, a.low), truncated_key(type, a.high), a.flags);
}

/* A NaN's payload is not promised. */
PORTABLE struct range range_to_bits(enum type type, enum type operand_type, enum op blame,
                                    struct range a)
{
    int64_t first = integer_key(type, float_from_double(operand_type, a.low));
    int64_t second = integer_key(type, float_from_double(operand_type, a.high));
    return undefined_if(
        range_may_be_nan(a) || has_sign_bit(a.low) != has_sign_bit(a.high), blame,
        range_of_keys(lesser_key(first, second), greater_key(first, second), a.flags));
}

PORTABLE struct range range_from_bits(enum type type, enum type operand_type, enum op blame,
                                      struct range a)
{
    struct range first = range_of_bits(type, key_bits(operand_type, low_key(a)));
    struct range second = range_of_bits(type, key_bits(operand_type, high_key(a)));
    struct range both = range_either(first, second);
    bool is_in_order = !range_may_be_nan(both) && has_sign_bit(both.low) == has_sign_bit(both.high);
    both.flags = flags_join(both.flags, a.flags);
    return undefined_if(!range_is_point(a) && !is_in_order, blame, both);
}

PORTABLE struct range range_cast(enum op op, enum type type, enum type operand_type, enum op blame,
                                 struct range a)
{
    return op == OP_CONVERT ? range_truncate(type, blame, a)
           : op == OP_BITS  ? range_to_bits(type, operand_type, blame, a)
                            : range_from_bits(type, operand_type, blame, a);
}

#include "core/eval/mpfr/number.h"

#include "core/eval/mpfr/convert.h"
#include "core/ir/arithmetic.h"

void number_clear(struct number *number)
{
    interval_clear(&number->interval);
    if (number->extras) {
        mpq_clear(number->extras->rational);
        interval_clear(&number->extras->logarithm);
        interval_clear(&number->extras->middle);
        g_free(number->extras);
    }
}

static void set_known(struct number *number, enum knowledge known)
{
    number->known = known;
    number->has_rational = number->has_logarithm = number->has_middle = number->is_pending = false;
}

static void set_bits(struct number *number, uint64_t bits)
{
    set_known(number, KNOWN_BITS);
    number->bits = bits;
}

static struct interval *set_interval(const struct scratch *scratch, struct number *number)
{
    set_known(number, KNOWN_INTERVAL);
    interval_prepare(&number->interval, scratch->precision_bits);
    return &number->interval;
}

void number_set(struct scratch *scratch, struct number *number, enum type type, uint64_t bits)
{
    if (type_is_float(type))
        binary_load_point(set_interval(scratch, number), type, bits);
    else
        set_bits(number, bits);
    number->is_final = true;
}

bool number_is_exact(const struct number *number)
{
    return number->known == KNOWN_BITS || number->known == KNOWN_UNDEFINED ||
           (number->known == KNOWN_INTERVAL && !number->is_pending && number->interval.is_point);
}

/* Whether the width may be due to rounding alone. */
static bool is_narrow(const struct interval *x)
{
    return interval_sign(x) != 0 && mpfr_regular_p(lower(x)) && mpfr_regular_p(upper(x)) &&
           labs(mpfr_get_exp(upper(x)) - mpfr_get_exp(lower(x))) <= 1;
}

static const struct number *finish(const struct scratch *scratch, struct number *result,
                                   const struct number *const *operands, unsigned count)
{
    bool is_stuck = scratch->precision_bits > LOWEST_PRECISION_BITS;
    for (unsigned i = 0; i < count; i++)
        is_stuck = is_stuck && operands[i]->is_final;
    if (is_stuck && result->known == KNOWN_INTERVAL)
        is_stuck = !is_narrow(&result->interval) && !result->has_logarithm;
    result->is_final = is_stuck || number_is_exact(result);
    return result;
}

static void float_op(struct scratch *scratch, struct number *result, enum op op,
                     const struct number *const *operands)
{
    const struct interval *intervals[3] = {0};
    unsigned arity = op_info(op)->arity;
    for (unsigned i = 0; i < MIN(arity, G_N_ELEMENTS(intervals)); i++)
        intervals[i] = &operands[i]->interval;
    if (!enclose_op(scratch, set_interval(scratch, result), op, intervals))
        set_known(result, KNOWN_DEFINED);
    if (scratch->precision_bits == LOWEST_PRECISION_BITS || number_is_exact(result))
        return;
    if (rational_op(scratch, result, op, operands))
        result->known = KNOWN_INTERVAL;
    else if (result->known == KNOWN_INTERVAL)
        logarithm_op(scratch, result, op, operands);
}

/* The orders in which two floats may stand, as a set. */
enum order {
    ORDER_LESS = 1,
    ORDER_EQUAL = 2,
    ORDER_GREATER = 4,
    ORDER_NONE = 8,
};

static unsigned orders_of_intervals(const struct interval *a, const struct interval *b)
{
    if (interval_less(a, b))
        return ORDER_LESS;
    if (interval_less(b, a))
        return ORDER_GREATER;
    return ORDER_EQUAL | (interval_at_most(b, a) ? 0 : ORDER_LESS) |
           (interval_at_most(a, b) ? 0 : ORDER_GREATER);
}

static bool is_one_order(unsigned orders)
{
    return (orders & (orders - 1)) == 0;
}

static unsigned orders_of(struct scratch *scratch, const struct number *a, const struct number *b)
{
    if (interval_is_nan(&a->interval) || interval_is_nan(&b->interval))
        return ORDER_NONE;
    if (a == b)
        return ORDER_EQUAL;
    unsigned orders = orders_of_intervals(&a->interval, &b->interval);
    if (is_one_order(orders))
        return orders;
    int order = 0;
    if (rational_compare(scratch, a, b, &order))
        return order < 0 ? ORDER_LESS : order > 0 ? ORDER_GREATER : ORDER_EQUAL;
    int sign = interval_sign(&a->interval);
    if (a->has_logarithm && b->has_logarithm && sign == interval_sign(&b->interval))
        return orders_of_intervals(&(sign > 0 ? a : b)->extras->logarithm,
                                   &(sign > 0 ? b : a)->extras->logarithm);
    return orders;
}

static void compare(struct number *result, enum op op, unsigned orders)
{
    static const unsigned true_for[OP_COUNT] = {
        [OP_LT] = ORDER_LESS,    [OP_LE] = ORDER_LESS | ORDER_EQUAL,
        [OP_GT] = ORDER_GREATER, [OP_GE] = ORDER_GREATER | ORDER_EQUAL,
        [OP_EQ] = ORDER_EQUAL,   [OP_NE] = ORDER_LESS | ORDER_GREATER | ORDER_NONE,
    };
    if ((orders & true_for[op]) && (orders & ~true_for[op]))
        set_known(result, KNOWN_DEFINED);
    else
        set_bits(result, (orders & true_for[op]) != 0);
}

/* min or max: the operand that it is, or NULL after setting result. */
static const struct number *extreme(struct scratch *scratch, struct number *result,
                                    enum side toward, const struct number *a,
                                    const struct number *b)
{
    unsigned orders = orders_of(scratch, a, b);
    if (orders == ORDER_NONE)
        return interval_is_nan(&a->interval) ? b : a;
    bool equal_is_same = a == b || interval_excludes(&a->interval, 0);
    if (orders == ORDER_LESS || (equal_is_same && !(orders & ORDER_GREATER)) ||
        interval_precedes(&a->interval, &b->interval))
        return toward == LOWER ? a : b;
    if (orders == ORDER_GREATER || interval_precedes(&b->interval, &a->interval))
        return toward == LOWER ? b : a;
    interval_extreme(set_interval(scratch, result), toward, &a->interval, &b->interval);
    return NULL;
}

static void round_to_type(struct scratch *scratch, struct number *result, enum type type,
                          const struct interval *x)
{
    struct interval *low = scratch_take(scratch);
    struct interval *high = scratch_take(scratch);
    uint64_t low_bits = binary_round_end(x, LOWER, type);
    uint64_t high_bits = binary_round_end(x, UPPER, type);
    if (low_bits == high_bits) {
        number_set(scratch, result, type, low_bits);
        return;
    }
    binary_load_point(low, type, low_bits);
    binary_load_point(high, type, high_bits);
    if (interval_is_finite(low) && interval_is_finite(high))
        interval_hull(set_interval(scratch, result), low, high);
    else
        set_known(result, KNOWN_DEFINED);
}

static void bits_of(struct number *result, enum type type, const struct interval *x)
{
    set_bits(result, binary_round_end(x, LOWER, type));
    if (interval_is_nan(x))
        set_known(result, KNOWN_UNDEFINED);
    else if (result->bits != binary_round_end(x, UPPER, type))
        set_known(result, KNOWN_DEFINED);
}

static void truncate_to_integer(struct scratch *scratch, struct number *result, enum type type,
                                const struct number *x)
{
    if (!interval_is_finite(&x->interval)) {
        set_known(result, KNOWN_UNDEFINED);
        return;
    }
    bool is_signed = type_is_signed_integer(type);
    struct interval *least = scratch_take(scratch);
    struct interval *greatest = scratch_take(scratch);
    binary_load_point(least, type, is_signed ? type_sign_bit(type) : 0);
    binary_load_point(greatest, type, type_mask(type) >> is_signed);

    float_op(scratch, result, OP_TRUNC, (const struct number *[]){x, x, x});
    const struct interval *whole = &result->interval;
    if (interval_less(whole, least) || interval_less(greatest, whole))
        set_known(result, KNOWN_UNDEFINED);
    else if (!interval_at_most(least, whole) || !interval_at_most(whole, greatest))
        set_known(result, KNOWN_NOTHING);
    else if (!mpfr_equal_p(lower(whole), upper(whole)))
        set_known(result, KNOWN_DEFINED);
    else if (is_signed)
        set_bits(result, (uint64_t)mpfr_get_si(lower(whole), MPFR_RNDZ) & type_mask(type));
    else
        set_bits(result, mpfr_get_ui(lower(whole), MPFR_RNDZ));
}

/* Returns the operand that is the result, or NULL after setting result. */
static const struct number *op_on_floats(struct scratch *scratch, struct number *result,
                                         const struct node *node, enum type operand_type,
                                         const struct number *const *operands)
{
    const struct number *x = operands[0];
    enum signature signature = op_info(node->op)->signature;
    if (node->op == OP_MIN || node->op == OP_MAX)
        return extreme(scratch, result, node->op == OP_MIN ? LOWER : UPPER, x, operands[1]);
    if (node->op == OP_CONVERT) {
        truncate_to_integer(scratch, result, node->type, x);
    } else if (node->op == OP_BITS) {
        bits_of(result, operand_type, &x->interval);
    } else if (node->op == OP_ROUNDED) {
        round_to_type(scratch, result, operand_type, &x->interval);
    } else if (signature == SIGNATURE_FLOAT_TEST) {
        set_bits(result, node->op == OP_ISNAN ? interval_is_nan(&x->interval)
                                              : interval_is_infinite(&x->interval));
    } else if (signature == SIGNATURE_COMPARISON) {
        compare(result, node->op, orders_of(scratch, x, operands[1]));
    } else if (signature == SIGNATURE_FLOAT_I32) {
        /* The count only borrows its storage from scratch. */
        struct number count = {
            .known = KNOWN_INTERVAL,
            .interval = *scratch_integer(scratch, integer_extend(TYPE_I32, operands[1]->bits)),
        };
        float_op(scratch, result, node->op, (const struct number *[]){x, &count, x});
    } else if (node->op == OP_ABS && interval_sign(&x->interval) > 0) {
        return x;
    } else {
        float_op(scratch, result, node->op, operands);
    }
    return NULL;
}

static void op_on_integers(struct scratch *scratch, struct number *result, const struct node *node,
                           enum type type, const struct number *const *operands)
{
    uint64_t a = operands[0]->bits;
    uint64_t b = operands[node->operand_count - 1]->bits;
    if (node->op == OP_FROM_BITS)
        number_set(scratch, result, node->type, a);
    else if (node->op == OP_CONVERT && type_is_float(node->type))
        binary_load_point(set_interval(scratch, result), type, a);
    else if (node->op == OP_CONVERT)
        set_bits(result, integer_convert(node->type, type, a));
    else if (op_info(node->op)->signature == SIGNATURE_COMPARISON)
        compare(result, node->op,
                a == b ? ORDER_EQUAL : (integer_less(type, a, b) ? ORDER_LESS : ORDER_GREATER));
    else if (integer_op_is_defined(node->op, type, a, b))
        set_bits(result, integer_op(node->op, type, a, b));
    else
        set_known(result, KNOWN_UNDEFINED);
}

/* All operands are defined, but one is open. */
static void op_on_open(struct number *result, const struct node *node, enum type operand_type,
                       const struct number *const *operands)
{
    enum op op = node->op;
    const struct number *last = operands[node->operand_count - 1];
    const struct number *other = last->known == KNOWN_DEFINED ? operands[0] : last;
    uint64_t absorbing = op == OP_AND ? 0 : type_mask(node->type);
    bool may_be_undefined = false;
    if (op == OP_BITS || op == OP_CONVERT)
        may_be_undefined = type_is_float(operand_type);
    else if (op_info(op)->signature == SIGNATURE_INTEGER)
        may_be_undefined =
            last->known != KNOWN_BITS ||
            !integer_op_is_defined(op, node->type, type_sign_bit(node->type), last->bits);

    if ((op == OP_AND || op == OP_OR) && other->known == KNOWN_BITS && other->bits == absorbing)
        set_bits(result, absorbing);
    else
        set_known(result, may_be_undefined ? KNOWN_NOTHING : KNOWN_DEFINED);
}

static enum knowledge least_known(const struct number *const *operands, unsigned count)
{
    static const enum knowledge worst_first[] = {KNOWN_UNDEFINED, KNOWN_NOTHING, KNOWN_DEFINED};
    for (size_t rank = 0; rank < G_N_ELEMENTS(worst_first); rank++)
        for (unsigned i = 0; i < count; i++)
            if (operands[i]->known == worst_first[rank])
                return worst_first[rank];
    return operands[0]->known;
}

const struct number *number_op(struct scratch *scratch, struct number *result,
                               const struct node *node, enum type operand_type,
                               const struct number *const *operands)
{
    if (node->op == OP_OPAQUE ||
        (node->op == OP_CONVERT && type_is_float(operand_type) && type_is_float(node->type)))
        return operands[0];

    const struct number *chosen = NULL;
    enum knowledge known = least_known(operands, node->operand_count);
    if (known == KNOWN_INTERVAL)
        chosen = op_on_floats(scratch, result, node, operand_type, operands);
    else if (known == KNOWN_BITS)
        op_on_integers(scratch, result, node, operand_type, operands);
    else if (known == KNOWN_DEFINED)
        op_on_open(result, node, operand_type, operands);
    else
        set_known(result, known);
    if (chosen)
        return chosen;
    finish(scratch, result, operands, node->operand_count);
    if (known == KNOWN_INTERVAL && angle_is_irreducible(node->op, &operands[0]->interval))
        result->is_final = true;
    return result;
}

static bool is_same_value(const struct number *a, const struct number *b)
{
    if (a->known != b->known || !number_is_exact(a) || !number_is_exact(b))
        return a == b;
    if (a->known != KNOWN_INTERVAL)
        return a->known == KNOWN_UNDEFINED || a->bits == b->bits;
    if (interval_is_nan(&a->interval) || interval_is_nan(&b->interval))
        return interval_is_nan(&a->interval) && interval_is_nan(&b->interval);
    return interval_precedes(&a->interval, &b->interval) &&
           interval_precedes(&b->interval, &a->interval);
}

const struct number *number_merge(struct scratch *scratch, struct number *result,
                                  const struct number *const *operands)
{
    const struct number *a = operands[1];
    const struct number *b = operands[2];
    enum knowledge known = least_known(operands, 3);
    if (operands[0]->known == KNOWN_DEFINED && is_same_value(a, b))
        return a;
    if (known != KNOWN_DEFINED)
        set_known(result, KNOWN_NOTHING);
    else if (a->known == KNOWN_INTERVAL && interval_is_finite(&a->interval) &&
             b->known == KNOWN_INTERVAL && interval_is_finite(&b->interval))
        interval_hull(set_interval(scratch, result), &a->interval, &b->interval);
    else
        set_known(result, KNOWN_DEFINED);
    return finish(scratch, result, operands, 3);
}

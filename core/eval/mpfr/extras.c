/* What intervals alone would lose. Exact rationals decide ties and boundaries, such as
 * floor((1 / 3) * 3); their size is capped in proportion to the precision. Numbers beyond MPFR's
 * range carry their logarithm, so that log(1 + exp(1e30)) can be found. */
#include "core/eval/mpfr/convert.h"
#include "core/eval/mpfr/number.h"
#include "core/ir/function.h"

#include <stdlib.h>

enum {
    MOST_LOGARITHMS = 512
};

struct number_extras *number_extras(struct number *number)
{
    if (!number->extras) {
        number->extras = g_new0(struct number_extras, 1);
        mpq_init(number->extras->rational);
    }
    return number->extras;
}

static long max_bits(const struct scratch *scratch)
{
    return 8 * scratch->precision_bits;
}

static long size_in_bits(mpq_srcptr x)
{
    return (long)(mpz_sizeinbase(mpq_numref(x), 2) + mpz_sizeinbase(mpq_denref(x), 2));
}

static bool is_rational(const struct scratch *scratch, const struct number *x)
{
    mpfr_srcptr point = lower(&x->interval);
    return x->has_rational ||
           (x->interval.is_point &&
            (mpfr_zero_p(point) ||
             (mpfr_regular_p(point) && labs(mpfr_get_exp(point)) <= max_bits(scratch))));
}

static void load(mpq_ptr rational, const struct number *x)
{
    if (x->has_rational) {
        mpq_set(rational, x->extras->rational);
    } else {
        mpfr_get_q(rational, lower(&x->interval));
        mpq_canonicalize(rational);
    }
}

static void integer_part(mpq_ptr result, enum op op, mpq_srcptr x)
{
    mpz_ptr whole = mpq_numref(result);
    if (op == OP_FLOOR)
        mpz_fdiv_q(whole, mpq_numref(x), mpq_denref(x));
    else if (op == OP_CEIL)
        mpz_cdiv_q(whole, mpq_numref(x), mpq_denref(x));
    else if (op == OP_TRUNC)
        mpz_tdiv_q(whole, mpq_numref(x), mpq_denref(x));
    else
        rational_round(whole, x, op == OP_RINT);
    mpz_set_ui(mpq_denref(result), 1);
}

/* base^(count / degree), where that is rational and within the cap. */
static bool power(mpq_ptr result, mpq_srcptr base, long count, long degree, long cap)
{
    if (mpq_sgn(base) == 0 || (mpq_sgn(base) < 0 && degree % 2 == 0) ||
        !mpz_root(mpq_numref(result), mpq_numref(base), degree) ||
        !mpz_root(mpq_denref(result), mpq_denref(base), degree) ||
        labs(count) > cap / size_in_bits(result))
        return false;
    mpz_pow_ui(mpq_numref(result), mpq_numref(result), labs(count));
    mpz_pow_ui(mpq_denref(result), mpq_denref(result), labs(count));
    if (count < 0)
        mpq_inv(result, result);
    return true;
}

static bool rational_power(mpq_ptr result, mpq_srcptr base, mpq_srcptr exponent, long cap)
{
    if (!mpz_fits_sshort_p(mpq_numref(exponent)) || !mpz_fits_sshort_p(mpq_denref(exponent)))
        return false;
    long degree = mpz_get_si(mpq_denref(exponent));
    return (degree == 1 || mpq_sgn(base) > 0) &&
           power(result, base, mpz_get_si(mpq_numref(exponent)), degree, cap);
}

/* May overwrite the operands, and the unused ones after them. */
static bool compute(mpq_ptr result, enum op op, mpq_t x[3], long cap)
{
    switch (op) {
    case OP_ADD:
        mpq_add(result, x[0], x[1]);
        return true;
    case OP_SUB:
        mpq_sub(result, x[0], x[1]);
        return true;
    case OP_MUL:
    case OP_FMA:
        mpq_mul(result, x[0], x[1]);
        mpq_add(result, result, x[2]);
        return true;
    case OP_DIV:
    case OP_FMOD:
        if (mpq_sgn(x[1]) == 0)
            return false;
        mpq_div(result, x[0], x[1]);
        if (op == OP_FMOD) {
            integer_part(x[2], OP_TRUNC, result);
            mpq_mul(result, x[2], x[1]);
            mpq_sub(result, x[0], result);
        }
        return true;
    case OP_NEG:
        mpq_neg(result, x[0]);
        return true;
    case OP_ABS:
    case OP_COPYSIGN: /* the caller gives it its sign */
        mpq_abs(result, x[0]);
        return true;
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_ROUND:
    case OP_RINT:
        integer_part(result, op, x[0]);
        return true;
    case OP_LDEXP:
        mpq_set_ui(x[2], 2, 1);
        if (!rational_power(result, x[2], x[1], cap))
            return false;
        mpq_mul(result, result, x[0]);
        return true;
    case OP_HYPOT:
        mpq_mul(x[0], x[0], x[0]);
        mpq_mul(x[1], x[1], x[1]);
        mpq_add(x[0], x[0], x[1]);
        return power(result, x[0], 1, 2, cap);
    case OP_SQRT:
        return power(result, x[0], 1, 2, cap);
    case OP_RSQRT:
        return power(result, x[0], -1, 2, cap);
    case OP_CBRT:
        return power(result, x[0], 1, 3, cap);
    case OP_EXP10:
        mpq_set_ui(x[2], 10, 1);
        return rational_power(result, x[2], x[0], cap);
    case OP_POW:
    case OP_POWN:
        return rational_power(result, x[0], x[1], cap);
    default:
        return false;
    }
}

bool rational_op(const struct scratch *scratch, struct number *result, enum op op,
                 const struct number *const *operands)
{
    unsigned arity = op_info(op)->arity;
    for (unsigned i = 0; i < arity; i++)
        if (!is_rational(scratch, operands[i]))
            return false;

    mpq_t x[3];
    mpq_inits(x[0], x[1], x[2], NULL);
    for (unsigned i = 0; i < arity; i++)
        load(x[i], operands[i]);
    mpq_ptr value = number_extras(result)->rational;
    bool found =
        compute(value, op, x, max_bits(scratch)) && size_in_bits(value) <= max_bits(scratch);
    mpq_clears(x[0], x[1], x[2], NULL);
    if (!found)
        return false;

    if (op == OP_COPYSIGN && interval_sign(&operands[1]->interval) < 0)
        mpq_neg(value, value);
    mpfr_ptr at = result->interval.ends[LOWER].at;
    interval_around(&result->interval, mpfr_set_q(at, value, MPFR_RNDN));
    /* Terms that cancel give +0. Any other zero here is an integer part or a remainder. */
    if (mpq_sgn(value) == 0 && op != OP_ADD && op != OP_SUB && op != OP_FMA)
        mpfr_set_zero(at, interval_sign(&operands[0]->interval));
    result->has_rational = !result->interval.is_point;
    return true;
}

bool rational_compare(const struct scratch *scratch, const struct number *a, const struct number *b,
                      int *order)
{
    if (!is_rational(scratch, a) || !is_rational(scratch, b))
        return false;
    mpq_t x;
    mpq_t y;
    mpq_inits(x, y, NULL);
    load(x, a);
    load(y, b);
    *order = mpq_cmp(x, y);
    mpq_clears(x, y, NULL);
    return true;
}

/* Logarithms. */

/* Nonzero, and past MPFR's range or so near its edge that the next op may be. */
static bool is_far(const struct interval *x)
{
    if (!interval_is_finite(x) || !interval_excludes(x, 0))
        return false;
    for (enum side side = LOWER; side <= UPPER; side++) {
        mpfr_srcptr at = end_of(x, side)->at;
        if (!mpfr_regular_p(at) || labs(mpfr_get_exp(at)) > mpfr_get_emax() / 2)
            return true;
    }
    return false;
}

/* log|x|, or NULL if x may be zero. */
static const struct interval *log_of(struct scratch *scratch, const struct number *x)
{
    if (x->has_logarithm)
        return &x->extras->logarithm;
    if (!interval_is_finite(&x->interval) || !interval_excludes(&x->interval, 0))
        return NULL;
    return enclose_unary(scratch, OP_LOG, enclose_unary(scratch, OP_ABS, &x->interval));
}

static const struct interval *log_of_integer(struct scratch *scratch, long value)
{
    return enclose_unary(scratch, OP_LOG, scratch_integer(scratch, value));
}

/* log(e^major + e^minor), or log(e^major - e^minor) if that difference is surely positive. */
static const struct interval *log_of_sum(struct scratch *scratch, const struct interval *major,
                                         const struct interval *minor, bool subtract)
{
    if (!major || !minor || (subtract && !interval_less(minor, major)))
        return NULL;
    const struct interval *ratio =
        enclose_unary(scratch, OP_EXP, enclose_binary(scratch, OP_SUB, minor, major));
    if (subtract)
        ratio = enclose_unary(scratch, OP_NEG, ratio);
    return enclose_binary(scratch, OP_ADD, major, enclose_unary(scratch, OP_LOG1P, ratio));
}

static const struct interval *log_of_terms(struct scratch *scratch, const struct number *a,
                                           const struct number *b, bool subtract, int *sign)
{
    if (interval_is_zero(&a->interval) || interval_is_zero(&b->interval))
        return log_of(scratch, interval_is_zero(&a->interval) ? b : a);
    const struct interval *log_a = log_of(scratch, a);
    const struct interval *log_b = log_of(scratch, b);
    if (!log_a || !log_b)
        return NULL;
    int a_sign = interval_sign(&a->interval);
    int b_sign = interval_sign(&b->interval) * (subtract ? -1 : 1);
    bool b_leads = interval_less(log_a, log_b);
    *sign = b_leads ? b_sign : a_sign;
    return log_of_sum(scratch, b_leads ? log_b : log_a, b_leads ? log_a : log_b, a_sign != b_sign);
}

static const struct interval *log_of_hyperbolic(struct scratch *scratch, const struct interval *x,
                                                bool is_sine)
{
    const struct interval *magnitude = enclose_unary(scratch, OP_ABS, x);
    const struct interval *twice =
        log_of_sum(scratch, magnitude, enclose_unary(scratch, OP_NEG, magnitude), is_sine);
    return enclose_binary(scratch, OP_SUB, twice, log_of_integer(scratch, 2));
}

/* For a function that is x (1 + d) with |d| <= |x| near zero, so that |log(1 + d)| <= 2 |x|. */
static const struct interval *log_near_zero(struct scratch *scratch, const struct number *x)
{
    if (!interval_below(&x->extras->logarithm, -1))
        return NULL;
    const struct interval *twice = enclose_binary(scratch, OP_ADD, &x->interval, &x->interval);
    struct interval *slack = scratch_take(scratch);
    interval_hull(slack, twice, enclose_unary(scratch, OP_NEG, twice));
    return enclose_binary(scratch, OP_ADD, &x->extras->logarithm, slack);
}

/* log|result|, or NULL. Stores the result's sign where the interval rule may have lost it. */
static const struct interval *log_of_result(struct scratch *scratch, enum op op,
                                            const struct number *const *operands, int *sign)
{
    const struct number *a = operands[0];
    if (function_rule(op) && function_rule(op)->starts_as_x && a->has_logarithm)
        return log_near_zero(scratch, a);
    switch (op) {
    case OP_ADD:
    case OP_SUB:
        return log_of_terms(scratch, a, operands[1], op == OP_SUB, sign);
    case OP_MUL:
    case OP_DIV:
        return enclose_binary(scratch, op == OP_MUL ? OP_ADD : OP_SUB, log_of(scratch, a),
                              log_of(scratch, operands[1]));
    case OP_NEG:
    case OP_ABS:
    case OP_COPYSIGN:
        return log_of(scratch, a);
    case OP_SQRT:
    case OP_RSQRT:
    case OP_CBRT:
        return enclose_binary(scratch, OP_DIV, log_of(scratch, a),
                              scratch_integer(scratch, op == OP_CBRT   ? 3
                                                       : op == OP_SQRT ? 2
                                                                       : -2));
    case OP_POW:
    case OP_POWN:
        return enclose_binary(scratch, OP_MUL, log_of(scratch, a), &operands[1]->interval);
    case OP_LDEXP:
        return enclose_binary(
            scratch, OP_ADD, log_of(scratch, a),
            enclose_binary(scratch, OP_MUL, &operands[1]->interval, log_of_integer(scratch, 2)));
    case OP_EXP:
        return &a->interval;
    case OP_EXP2:
    case OP_EXP10:
        return enclose_binary(scratch, OP_MUL, &a->interval,
                              log_of_integer(scratch, op == OP_EXP2 ? 2 : 10));
    case OP_EXPM1:
        return log_of_sum(scratch, &a->interval, scratch_integer(scratch, 0), true);
    case OP_SINH:
    case OP_COSH:
        return log_of_hyperbolic(scratch, &a->interval, op == OP_SINH);
    default:
        return NULL;
    }
}

/* The result itself, for the ops that take a logarithm; otherwise NULL. */
static const struct interval *from_logarithm(struct scratch *scratch, enum op op,
                                             const struct number *x)
{
    if (!x->has_logarithm || interval_sign(&x->interval) < 0)
        return NULL;
    const struct interval *logarithm = &x->extras->logarithm;
    if (op == OP_LOG)
        return logarithm;
    if (op == OP_LOG2 || op == OP_LOG10)
        return enclose_binary(scratch, OP_DIV, logarithm,
                              log_of_integer(scratch, op == OP_LOG2 ? 2 : 10));
    if (op == OP_LOG1P && interval_above(logarithm, 0))
        return log_of_sum(scratch, logarithm, scratch_integer(scratch, 0), false);
    return NULL;
}

static void narrow(struct scratch *scratch, struct number *result, const struct interval *bounds)
{
    struct interval *before = scratch_take(scratch);
    interval_copy(before, &result->interval);
    interval_overlap(&result->interval, before, bounds);
}

void logarithm_op(struct scratch *scratch, struct number *result, enum op op,
                  const struct number *const *operands)
{
    const struct interval *direct = from_logarithm(scratch, op, operands[0]);
    if (direct) {
        narrow(scratch, result, direct);
        return;
    }
    /* A sum of numbers within range leaves it only by cancelling, where no logarithm helps. */
    const struct number *first = operands[0], *last = operands[op_info(op)->arity - 1];
    bool is_near_sum =
        (op == OP_ADD || op == OP_SUB) && !is_far(&first->interval) && !is_far(&last->interval);
    if ((is_near_sum || !is_far(&result->interval)) && !first->has_logarithm &&
        !last->has_logarithm)
        return;

    /* Each costs as much as a hundred ops, and a loop that has overflowed needs one for every op.
     */
    if (++scratch->logarithm_count > MOST_LOGARITHMS)
        return;
    int sign = interval_sign(&result->interval);
    const struct interval *logarithm = log_of_result(scratch, op, operands, &sign);
    if (!logarithm || !interval_is_finite(logarithm) || sign == 0)
        return;
    struct interval *value = scratch_take(scratch);
    interval_with_sign(value, enclose_unary(scratch, OP_EXP, logarithm), sign);
    narrow(scratch, result, value);
    if (is_far(&result->interval)) {
        struct interval *kept = &number_extras(result)->logarithm;
        interval_prepare(kept, scratch->precision_bits);
        interval_copy(kept, logarithm);
        result->has_logarithm = true;
    }
}

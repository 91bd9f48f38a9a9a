/* Arithmetic is done on the wide balls themselves. A function is reduced to one of a moderate ball,
 * which the vector loops enclose, and its result is then scaled or shifted back. Whatever has no
 * rule here takes the ordinary one, on the leading bits of its operands. */
#include "core/eval/ball/wide_lanes.h"

#include "core/ir/plane.h"

enum {
    BLOCK_BALLS = 64,
    LEAST_BITS = 128,
    SPARE_BALLS = 6,
};

/* Below 2 to this, the terms of series_of leave out under 2^-90 of the first that is not 1 or x. */
#define WIDE_SERIES_REACH_EXPONENT (-24)
/* From here on, an exponential's operand becomes its shift. */
#define LEAST_SHIFT 0x1p20

struct wide_lanes {
    struct strip operands[2];
    const struct strip_loops *loops;
    struct wide_ball *blocks[WIDE_MOST_BALLS / BLOCK_BALLS];
    size_t used;
    long bits[WIDE_MOST_LANES];
    /* The first two are for operands that were ordinary balls. */
    struct wide_ball spare[SPARE_BALLS], one, half;
};

/* One instruction in one lane. */
struct task {
    struct wide_lanes *lanes;
    enum op op;
    bool keeps_digits;
    long
        bits; /* for a quotient or a root; sums and products, which may be exact, keep twice that */
    struct ball a, b; /* what the ordinary rule is given, unless the task is done */
    struct ball result;
    enum {
        ORDINARY,
        DONE,
        SCALED, /* the ordinary result is yet to be scaled or shifted */
    } state;
    long twos;
    double shift;
};

struct wide_lanes *wide_lanes_create(const struct strip_loops *loops)
{
    struct wide_lanes *lanes = g_aligned_alloc0(1, sizeof *lanes, _Alignof(struct wide_lanes));
    lanes->loops = loops;
    for (size_t k = 0; k < SPARE_BALLS; k++)
        wide_init(&lanes->spare[k]);
    wide_init(&lanes->one);
    wide_init(&lanes->half);
    wide_set_ball(&lanes->one, ball_exact(1.0));
    wide_set_ball(&lanes->half, ball_exact(0.5));
    return lanes;
}

void wide_lanes_destroy(struct wide_lanes *lanes)
{
    if (!lanes)
        return;
    for (size_t block = 0; block < G_N_ELEMENTS(lanes->blocks) && lanes->blocks[block]; block++) {
        for (size_t k = 0; k < BLOCK_BALLS; k++)
            wide_clear(&lanes->blocks[block][k]);
        g_free(lanes->blocks[block]);
    }
    for (size_t k = 0; k < SPARE_BALLS; k++)
        wide_clear(&lanes->spare[k]);
    wide_clear(&lanes->one);
    wide_clear(&lanes->half);
    g_aligned_free(lanes);
}

void wide_lanes_start(struct wide_lanes *lanes)
{
    lanes->used = 0;
    for (size_t i = 0; i < WIDE_MOST_LANES; i++)
        lanes->bits[i] = LEAST_BITS + 32;
}

/* Twice the exponent covers what cancels in 1 - cos(x), or in sqrt(x^2 + 1) - x. */
void wide_lanes_note_input(struct wide_lanes *lanes, enum type type, const void *plane,
                           size_t count)
{
    for (size_t i = 0; type_is_float(type) && i < count; i++) {
        double x = float_to_double(type, plane_get(type, plane, i));
        if (x != 0 && isfinite(x))
            lanes->bits[i] = MAX(lanes->bits[i], LEAST_BITS + 32 + 2 * labs((long)exponent_of(x)));
    }
}

bool wide_lanes_are_spent(const struct wide_lanes *lanes)
{
    return lanes->used == WIDE_MOST_BALLS;
}

/* Lanes and their wide balls. */

PORTABLE bool is_wide(struct ball held)
{
    return ball_is(held, ABSENT_UNKNOWN) & (held.radius >= 1);
}

PORTABLE struct wide_ball *stored_at(const struct wide_lanes *lanes, size_t number)
{
    return &lanes->blocks[number / BLOCK_BALLS][number % BLOCK_BALLS];
}

struct scaled_ball wide_lanes_result(const struct wide_lanes *lanes, struct ball held)
{
    return is_wide(held) ? wide_leading(stored_at(lanes, (size_t)held.radius - 1))
                         : (struct scaled_ball){held, 0};
}

PORTABLE struct ball ordinary(const struct wide_lanes *lanes, struct ball held)
{
    return is_wide(held) ? scaled_ball_over(wide_lanes_result(lanes, held), 0) : held;
}

PORTABLE bool is_extreme(struct ball held)
{
    double size = fabs(held.head);
    return is_wide(held) | ((size > 0) & (size < power_of_two(-MODERATE_EXPONENT))) |
           ((size > power_of_two(MODERATE_EXPONENT)) & (size < UNBOUNDED));
}

/* Operand 0 or 1. NULL unless it is finite and has digits. */
static const struct wide_ball *operand(struct task *task, int k)
{
    struct ball held = k == 0 ? task->a : task->b;
    if (is_wide(held))
        return stored_at(task->lanes, (size_t)held.radius - 1);
    if (!ball_is_plain(held))
        return NULL;
    wide_set_ball(&task->lanes->spare[k], held);
    return &task->lanes->spare[k];
}

static struct wide_ball *spare(const struct task *task, int k)
{
    return &task->lanes->spare[2 + k];
}

PORTABLE bool conclude_with(struct task *task, struct ball result)
{
    task->state = DONE;
    task->result = result;
    return true;
}

/* Takes x's value, and keeps it wide only if an ordinary ball would lose what is needed. */
static bool conclude(struct task *task, struct wide_ball *x)
{
    struct wide_lanes *lanes = task->lanes;
    bool is_moderate = x->shift == 0 && labs(wide_ceiling(x)) < MODERATE_EXPONENT;
    if (wide_is_zero(x) || lanes->used == WIDE_MOST_BALLS ||
        (is_moderate && (!task->keeps_digits || wide_is_short(x))))
        return conclude_with(task, scaled_ball_over(wide_leading(x), 0));
    struct wide_ball **block = &lanes->blocks[lanes->used / BLOCK_BALLS];
    if (!*block) {
        *block = g_new(struct wide_ball, BLOCK_BALLS);
        for (size_t k = 0; k < BLOCK_BALLS; k++)
            wide_init(&(*block)[k]);
    }
    struct wide_ball *stored = stored_at(lanes, lanes->used++), displaced = *stored;
    *stored = *x;
    *x = displaced;
    return conclude_with(task, ball_of((double)NAN, ABSENT_UNKNOWN, (double)lanes->used));
}

static bool conclude_with_sign(struct task *task, const struct wide_ball *x, int sign)
{
    struct wide_ball *result = spare(task, 0);
    wide_copy(result, x);
    if (sign < 0)
        mpz_neg(result->mantissa, result->mantissa);
    return conclude(task, result);
}

/* The rules. Each returns false to leave its task to the ordinary rule, with the same operands. */

PORTABLE long sum_bits(const struct task *task)
{
    return task->keeps_digits ? MIN(2 * task->bits, WIDE_MOST_BITS) : task->bits;
}

static const struct wide_ball *term(struct task *task, int k)
{
    struct ball held = k == 0 ? task->a : task->b;
    if (!ball_is_tiny(held))
        return operand(task, k);
    wide_set_tiny(&task->lanes->spare[k], held);
    return &task->lanes->spare[k];
}

/* The ordinary rule knows the signs of zeros, and keeps that of a tiny far value. */
static bool sum(struct task *task, int sign)
{
    if ((ball_is_far(task->a) || ball_is_zero(task->a)) &&
        (ball_is_far(task->b) || ball_is_zero(task->b)))
        return false;
    const struct wide_ball *a = term(task, 0), *b = term(task, 1);
    return a && b && wide_ball_add(spare(task, 0), a, b, sign, sum_bits(task)) &&
           conclude(task, spare(task, 0));
}

/* An angle needs all the bits before its point. */
static bool product(struct task *task)
{
    const struct wide_ball *a = operand(task, 0), *b = operand(task, 1);
    if (!a || !b || wide_is_zero(a) || wide_is_zero(b))
        return false;
    long whole_bits = task->keeps_digits ? wide_ceiling(a) - wide_ceiling(b) : 0;
    long bits = CLAMP(whole_bits + LEAST_BITS, task->bits, WIDE_MOST_BITS);
    return (task->op == OP_MUL ? wide_ball_mul(spare(task, 0), a, b, sum_bits(task))
                               : wide_ball_div(spare(task, 0), a, b, bits)) &&
           conclude(task, spare(task, 0));
}

static bool root(struct task *task)
{
    const struct wide_ball *a = operand(task, 0);
    return a && wide_ball_sqrt(spare(task, 0), a, task->bits) && conclude(task, spare(task, 0));
}

static bool change_sign(struct task *task)
{
    const struct wide_ball *a = is_wide(task->a) ? operand(task, 0) : NULL;
    if (!a || task->op == OP_NEG)
        return a && conclude_with_sign(task, a, -1);
    struct ball by =
        task->op == OP_ABS ? ball_exact(1.0) : wide_lanes_result(task->lanes, task->b).ball;
    if (ball_is_plain(by) && !ball_has_sign(by)) {
        wide_set_either_sign(spare(task, 0), a);
        return conclude(task, spare(task, 0));
    }
    /* The magnitude is as near the midpoint's as the value is to the midpoint. */
    return any_ball_has_sign(by) &&
           conclude_with_sign(task, a,
                              (mpz_sgn(a->mantissa) < 0) == has_sign_bit(by.head) ? 1 : -1);
}

/* A comparison, a minimum or a maximum. */
static bool order(struct task *task)
{
    if (!is_wide(task->a) && !is_wide(task->b))
        return false;
    const struct wide_ball *a = term(task, 0), *b = term(task, 1);
    struct wide_ball *gap = spare(task, 0);
    if (!a || !b || !wide_ball_add(gap, a, b, -1, LEAST_BITS) ||
        !(wide_sign(gap) || wide_is_zero(gap)))
        return false;
    if (op_compares(task->op))
        return conclude_with(task, ball_of_truth(float_test(task->op, wide_sign(gap), 0.0)));
    return conclude_with(task, (wide_sign(gap) < 0) == (task->op == OP_MIN) ? task->a : task->b);
}

/* Rounds a ball whose sign is known to an integer, in spare 0. Changes spares 1 and 2. */
static bool round_to_integer(struct task *task, enum op op, const struct wide_ball *x)
{
    struct wide_ball *result = spare(task, 0), *size = spare(task, 1), *raised = spare(task, 2);
    int sign = op == OP_FLOOR ? 1 : op == OP_CEIL ? -1 : wide_sign(x);
    if (sign == 0)
        return false;
    wide_copy(size, x);
    if (sign < 0)
        mpz_neg(size->mantissa, size->mantissa);
    bool is_nearest = op == OP_ROUND || op == OP_RINT;
    if (is_nearest && !wide_ball_add(raised, size, &task->lanes->half, 1, WIDE_MOST_BITS))
        return false;
    if (!wide_ball_floor(result, is_nearest ? raised : size))
        return false;
    /* A sum's mantissa is odd, so a tie has become an odd integer if its exponent is 0. */
    if (op == OP_RINT && raised->exponent == 0 &&
        !wide_ball_add(result, raised, &task->lanes->one, -1, WIDE_MOST_BITS))
        return false;
    if (sign < 0)
        mpz_neg(result->mantissa, result->mantissa);
    return true;
}

/* A zero takes the sign of the operand. */
static bool conclude_whole(struct task *task, struct wide_ball *x, int sign)
{
    return wide_is_zero(x) ? conclude_with(task, ball_exact(sign * 0.0)) : conclude(task, x);
}

static bool whole(struct task *task)
{
    const struct wide_ball *a = is_wide(task->a) ? operand(task, 0) : NULL;
    return a && wide_sign(a) && round_to_integer(task, task->op, a) &&
           conclude_whole(task, spare(task, 0), wide_sign(a));
}

static bool modulo(struct task *task)
{
    const struct wide_ball *a = operand(task, 0), *b = operand(task, 1);
    if (!a || !b || !wide_sign(a) || !wide_sign(b))
        return false;
    long bits = MAX(wide_ceiling(a) - wide_ceiling(b), 0) + LEAST_BITS;
    struct wide_ball *quotient = spare(task, 3), *multiple = spare(task, 1);
    return bits <= WIDE_MOST_BITS && wide_ball_div(quotient, a, b, bits) &&
           round_to_integer(task, OP_TRUNC, quotient) &&
           wide_ball_mul(multiple, spare(task, 0), b, WIDE_MOST_BITS) &&
           wide_ball_add(spare(task, 0), a, multiple, -1, sum_bits(task)) &&
           conclude_whole(task, spare(task, 0), wide_sign(a));
}

/* The function is its start, which is 1, x or 1 + x, plus x^n (c[n] + c[n + 1] x + ...), where c[n]
 * is the inverse of an integer. In the bracket, the terms after c[n] are under 2^-24 of it, so f64
 * suffices for them. Their slope is below 1, and those left out are below x^4. Changes spares 0 to
 * 2. */
static bool series(struct task *task, enum op op, const struct wide_ball *x)
{
    struct series s = series_of(op);
    if (s.start == SERIES_NONE || (s.c1 != 0 && s.c1 != 1) || x->shift != 0 || wide_is_zero(x) ||
        wide_ceiling(x) > WIDE_SERIES_REACH_EXPONENT)
        return false;
    const double c[] = {0, s.c1, s.c2, s.c3, s.c4, s.c5};
    int n = s.c2 != 0 ? 2 : 3;
    struct ball small = wide_ceiling(x) > -120 ? wide_leading(x).ball : ball_of(0.0, 0.0, 0x1p-120);
    double rest = 0, reach = fabs(small.head) + ball_spread(small), inverse = rint(1 / c[n]);
    for (int k = 5; k > n; k--)
        rest = (rest + c[k]) * small.head;
    struct ball bracket = exact_sum(c[n], fma(-c[n], inverse, 1) / inverse + rest);
    bracket.radius =
        fabs(rest) * 0x1p-48 + ball_spread(small) + reach * reach * reach * reach + 0x1p-104;

    struct wide_ball *power = spare(task, 0), *other = spare(task, 1), *total = spare(task, 2);
    wide_set_ball(n == 2 ? power : other, bracket);
    if (!(n == 2 || wide_ball_mul(power, other, x, LEAST_BITS)) ||
        !wide_ball_mul(other, power, x, LEAST_BITS) || !wide_ball_mul(power, other, x, LEAST_BITS))
        return false;
    const struct wide_ball *start = s.start == SERIES_FROM_ONE ? &task->lanes->one : x;
    if (s.c1 != 0 && !wide_ball_add(other, start, x, 1, sum_bits(task)))
        return false;
    return wide_ball_add(total, s.c1 != 0 ? other : start, power, 1, sum_bits(task)) &&
           conclude(task, total);
}

static bool is_near_zero(struct task *task)
{
    const struct wide_ball *x =
        is_wide(task->a) || fabs(task->a.head) < 0x1p-24 ? operand(task, 0) : NULL;
    return x && series(task, task->op, x);
}

static bool scale_later(struct task *task, struct ball reduced, long twos, double shift)
{
    task->a = reduced;
    task->twos = twos;
    task->shift = shift;
    task->state = SCALED;
    return true;
}

/* e^x is e^shift 2^twos e^rest. expm1 goes the same way, where nothing cancels in taking 1. */
static bool exponential(struct task *task)
{
    struct ball x = ordinary(task->lanes, task->a);
    bool vanishes = ball_is_plain(x) ? x.head + 2 * ball_spread(x) < -2 * LEAST_SHIFT
                                     : x.head < 0 && ball_is_huge(x);
    if (task->op == OP_EXPM1 && vanishes && !ball_is_infinity(x)) {
        wide_set_tiny(spare(task, 0), ball_of(UNBOUNDED, -LEAST_SHIFT, 0.0));
        return wide_ball_add(spare(task, 1), spare(task, 0), &task->lanes->one, -1, LEAST_BITS) &&
               conclude(task, spare(task, 1));
    }
    if (!ball_is_plain(x) || fabs(x.head) < (task->op == OP_EXPM1 ? 1 : 200))
        return false;
    double shift = fabs(x.head) < LEAST_SHIFT ? 0.0 : x.head;
    struct ball rest = shift == 0 ? x : ball_of(x.tail, 0.0, x.radius);
    if (!(fabs(rest.head) < LEAST_SHIFT && rest.radius < 1))
        return false;
    long twos = (long)(rest.head * (1 / LN_2));
    return scale_later(task, twos ? ball_sub(rest, times_log_of_two((double)twos)) : rest, twos,
                       shift);
}

/* The ordinary rule gave expm1 of the rest, and so 1 less than exp would. */
static void scale_exponential(struct task *task, struct ball reduced)
{
    struct wide_ball *power = spare(task, 0), *less = spare(task, 1);
    wide_set_ball(power, task->op == OP_EXPM1 ? ball_add(reduced, ball_exact(1.0)) : reduced);
    wide_scale(power, task->twos);
    power->shift = task->shift;
    if (task->op == OP_EXP)
        conclude(task, power);
    else if (!wide_ball_add(less, power, &task->lanes->one, -1, sum_bits(task)) ||
             !conclude(task, less))
        conclude_with(task, ball_unknown());
}

static bool whole_power_of_two(struct task *task)
{
    struct ball n = task->a;
    if (!ball_is_double(n) || !(fabs(n.head) < 0x1p32) || n.head != rint(n.head))
        return false;
    wide_copy(spare(task, 0), &task->lanes->one);
    wide_scale(spare(task, 0), (long)n.head);
    return conclude(task, spare(task, 0));
}

static bool scale_logarithm(struct task *task, const struct wide_ball *x)
{
    struct wide_ball unshifted = *x;
    unshifted.shift = 0;
    struct scaled_ball leading = wide_leading(&unshifted);
    return wide_sign(x) > 0 && scale_later(task, leading.ball, leading.exponent, x->shift);
}

static bool logarithm(struct task *task)
{
    const struct wide_ball *x = operand(task, 0);
    struct wide_ball *rest = spare(task, 3);
    if (x && x->shift == 0 && labs(wide_ceiling(x) - 1) <= 1 &&
        wide_ball_add(rest, x, &task->lanes->one, -1, sum_bits(task)) &&
        series(task, OP_LOG1P, rest))
        return true;
    return x && (x->shift != 0 || labs(wide_ceiling(x)) >= MODERATE_EXPONENT) &&
           scale_logarithm(task, x);
}

static void shift_logarithm(struct task *task, struct ball reduced)
{
    wide_set_ball(spare(task, 0), ball_add(reduced, times_log_of_two((double)task->twos)));
    wide_set_ball(spare(task, 1), ball_exact(task->shift));
    if (wide_ball_add(spare(task, 2), spare(task, 0), spare(task, 1), 1, sum_bits(task)))
        conclude(task, spare(task, 2));
    else
        conclude_with(task, ball_unknown());
}

/* The ordinary rule adds 1 to what it is given. */
static bool logarithm_of_sum(struct task *task)
{
    const struct wide_ball *t = operand(task, 0);
    struct wide_ball *x = spare(task, 3);
    if (!t || (t->shift == 0 && wide_ceiling(t) < MODERATE_EXPONENT + 2) || t->shift < 0 ||
        !wide_ball_add(x, t, &task->lanes->one, 1, sum_bits(task)) || !scale_logarithm(task, x))
        return false;
    task->a = ball_sub(task->a, ball_exact(1.0));
    return true;
}

/* erf x is within |x|^3 of 2 x / sqrt(pi). */
static bool error_function(struct task *task)
{
    const struct wide_ball *x = operand(task, 0);
    if (!x || x->shift != 0 || wide_is_zero(x) || wide_ceiling(x) > -60)
        return false;
    wide_set_ball(spare(task, 0), ball_widen(inverse_root_of_pi(), 0x1p-120));
    wide_scale(spare(task, 0), 1);
    return wide_ball_mul(spare(task, 1), spare(task, 0), x, LEAST_BITS) &&
           conclude(task, spare(task, 1));
}

/* Where the ordinary rule has only its logarithm. The fraction is found at the midpoint, and its
 * logarithm has a slope below 1. */
static bool error_function_complement(struct task *task)
{
    struct ball x = ordinary(task->lanes, task->a);
    if (!(x.head > HIGHEST_PLAIN_ERFC && x.head < 1000 && x.radius < 0x1p-20))
        return false;
    struct ball square = ball_mul(x, x);
    double twos = rint(square.head * (-1 / LN_2));
    struct ball fall = precise_exp(ball_negate(ball_add(square, times_log_of_two(twos))), false);
    struct ball fraction = erfc_fraction(ball_of(x.head, x.tail, 0.0));
    fraction = ball_widen(fraction, fraction.head * x.radius);
    wide_set_ball(spare(task, 0), ball_mul(ball_mul(fall, inverse_root_of_pi()), fraction));
    wide_scale(spare(task, 0), (long)twos);
    return conclude(task, spare(task, 0));
}

/* Leaves the ordinary rule an angle of under a turn. */
static void reduce_angle(struct task *task)
{
    const struct wide_ball *x = is_wide(task->a) ? operand(task, 0) : NULL;
    if (!x || wide_ceiling(x) < 4 || !wide_ball_turns(spare(task, 0), x))
        return;
    task->a = settled_or_unknown(angle_of_turns(scaled_ball_over(wide_leading(spare(task, 0)), 0)));
}

static bool try_wide_rule(struct task *task)
{
    switch (task->op) {
    case OP_ADD:
    case OP_SUB:
        return sum(task, task->op == OP_ADD ? 1 : -1);
    case OP_MUL:
    case OP_DIV:
    case OP_QUOTIENT_ANGLE:
        return product(task);
    case OP_SQRT:
        return root(task);
    case OP_NEG:
    case OP_ABS:
    case OP_COPYSIGN:
        return change_sign(task);
    case OP_MIN:
    case OP_MAX:
        return order(task);
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_ROUND:
    case OP_RINT:
        return whole(task);
    case OP_FMOD:
        return modulo(task);
    case OP_EXP:
    case OP_EXPM1:
        return is_near_zero(task) || exponential(task);
    case OP_EXP2:
        return whole_power_of_two(task);
    case OP_LOG:
        return logarithm(task);
    case OP_LOG1P:
        return is_near_zero(task) || logarithm_of_sum(task);
    case OP_ERF:
        return error_function(task);
    case OP_ERFC:
        return error_function_complement(task);
    case OP_SIN:
    case OP_COS:
        if (is_near_zero(task))
            return true;
        reduce_angle(task);
        return false;
    default:
        return op_compares(task->op) ? order(task) : is_near_zero(task);
    }
}

/* Whether a product or a function of this ball can be no better than the ordinary rule's. */
PORTABLE bool is_coarse(struct ball a)
{
    return a.radius > fabs(a.head) * 0x1p-100;
}

PORTABLE bool needs_wide_rule(const struct instruction *step, struct ball a, struct ball b)
{
    enum op op = step->rule.op;
    if (is_extreme(a) || is_extreme(b) || op == OP_EXP || op == OP_EXPM1 || op == OP_EXP2 ||
        op == OP_ERFC)
        return true;
    bool scales = op == OP_MUL || op == OP_DIV || op == OP_SQRT;
    return step->keeps_digits && !(scales && (is_coarse(a) || is_coarse(b)));
}

void wide_lanes_apply(struct wide_lanes *lanes, const struct instruction *step,
                      struct strip *registers, const uint8_t *lane_of_slot, size_t count)
{
    const struct strip *a = &registers[step->operands[0]], *b = &registers[step->operands[1]];
    const struct strip *c = &registers[step->operands[2]];
    struct strip *result = &registers[step->result];
    struct rule rule = step->rule;
    size_t first_wide = rule.op == OP_WHERE || !type_is_float(rule.operand_type) ? count : 0;
    while (first_wide < count &&
           !needs_wide_rule(step, strip_get(a, first_wide), strip_get(b, first_wide)))
        first_wide++;
    if (first_wide == count) {
        lanes->loops->apply(rule, a, b, c, count, result);
        return;
    }

    struct task tasks[WIDE_MOST_LANES];
    size_t ordinary_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct task *task = &tasks[i];
        task->lanes = lanes;
        task->op = rule.op;
        task->keeps_digits = step->keeps_digits;
        task->bits =
            step->keeps_digits ? lanes->bits[lane_of_slot ? lane_of_slot[i] : i] : LEAST_BITS;
        task->a = strip_get(a, i);
        task->b = strip_get(b, i);
        task->state = ORDINARY;
        if (needs_wide_rule(step, strip_get(a, i), strip_get(b, i)))
            try_wide_rule(task);
        if (task->state == DONE)
            continue;
        struct ball first = ordinary(lanes, task->a);
        strip_set(&lanes->operands[0], ordinary_count, first);
        strip_set(&lanes->operands[1], ordinary_count++, a == b ? first : ordinary(lanes, task->b));
    }
    for (size_t i = ordinary_count; i < strip_padded(ordinary_count); i++)
        for (int k = 0; k < 2; k++)
            strip_set(&lanes->operands[k], i, ball_exact(1.0));
    rule.operand_is_double = false;
    if (ordinary_count > 0)
        lanes->loops->apply(rule, &lanes->operands[0], &lanes->operands[1], &lanes->operands[0],
                            ordinary_count, result);

    /* From the last lane down, so that no result is covered before it has moved. */
    for (size_t i = count; i-- > 0;) {
        struct task *task = &tasks[i];
        struct ball given =
            task->state == DONE ? task->result : strip_get(result, --ordinary_count);
        if (task->state == SCALED && ball_is_plain(given)) {
            (rule.op == OP_LOG || rule.op == OP_LOG1P ? shift_logarithm : scale_exponential)(task,
                                                                                             given);
            given = task->result;
        } else if (task->state != DONE && (task->state == SCALED || is_wide(given))) {
            given = ball_unknown();
        }
        strip_set(result, i, given);
    }
    for (size_t i = count; i < strip_padded(count); i++)
        strip_set(result, i, ball_exact(0.0));
}

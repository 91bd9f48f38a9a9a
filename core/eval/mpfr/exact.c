#include "core/eval/mpfr/exact.h"

#include "core/eval/mpfr/convert.h"
#include "core/eval/mpfr/evaluation.h"
#include "core/eval/symbolic/identities.h"
#include "core/ir/type.h"

#include <assert.h>
#include <float.h>

enum {
    /* From this precision on, a value that rounds to zero is refined no further. */
    GIVE_UP_PRECISION_BITS = 512,
    /* From this one on, nor is a loop that has taken this much work, about 0.1 s, and is still
     * open. Each doubling takes it twice as far, at four to eight times the cost. */
    COSTLY_PRECISION_BITS = 1024,
    MOST_LOOP_WORK = 1 << 21,
    MOST_FAILURES = 2, /* see struct exact_neighbours */
    /* Rationals and logarithms have had their turn at this precision. */
    BRIEF_PRECISION_BITS = 256,
    /* Up to this, a point that is still vague there is tried by algebra. Above it, or with a loop,
     * a tape is too long to try more than once after so many failures. */
    MOST_SHORT_NODES = 512,
};

struct exact {
    const struct tape *tape;
    uint64_t input_bits[TAPE_MAX_INPUTS];
    /* Whether this pass was asked for anything, and whether more precision could improve it. */
    bool was_asked, can_improve;
    /* Whether it left open how an output rounds, other than by nearing zero. */
    bool is_vague;
    mpfr_prec_t bits_for_zero; /* that would show an output to round to zero; 0 if none may */
    struct exact_neighbours *neighbours; /* may be NULL */
    struct scratch scratch;
    struct evaluation *general;    /* created on first use */
    struct tape *folded;           /* NULL, or the tape for this point alone */
    struct evaluation *evaluation; /* of that if there is one, and otherwise the general one */
    bool is_short;
};

struct exact *exact_create(const struct tape *tape)
{
    struct exact *exact = g_new0(struct exact, 1);
    exact->tape = tape;
    return exact;
}

static void drop_folded(struct exact *exact)
{
    if (exact->folded)
        evaluation_destroy(exact->evaluation);
    g_clear_pointer(&exact->folded, tape_destroy);
    exact->evaluation = exact->general;
}

void exact_destroy(struct exact *exact)
{
    if (!exact)
        return;
    drop_folded(exact);
    evaluation_destroy(exact->general);
    scratch_clear(&exact->scratch);
    g_free(exact);
}

static void start_pass(struct exact *exact, mpfr_prec_t precision_bits)
{
    exact->was_asked = exact->can_improve = exact->is_vague = false;
    exact->bits_for_zero = 0;
    exact->scratch.precision_bits = precision_bits;
    evaluation_start(exact->evaluation, exact->input_bits);
}

void exact_start(struct exact *exact, const uint64_t *input_bits)
{
    if (!exact->general) {
        exact->general = evaluation_create(exact->tape, &exact->scratch);
        exact->is_short =
            exact->tape->node_count <= MOST_SHORT_NODES && tape_is_straight(exact->tape);
    }
    drop_folded(exact);
    for (uint32_t i = 0; i < exact->tape->input_count; i++)
        exact->input_bits[i] = input_bits[i];
    exact->neighbours = NULL;
    start_pass(exact, LOWEST_PRECISION_BITS);
}

static bool has_failed_enough(const struct exact *exact)
{
    return exact->neighbours && exact->neighbours->failures >= MOST_FAILURES;
}

void exact_join(struct exact *exact, struct exact_neighbours *neighbours)
{
    exact->neighbours = neighbours;
    if (neighbours->loop_bits > 0 && !has_failed_enough(exact))
        start_pass(exact, neighbours->loop_bits);
}

/* Twice as many bits, unless this pass has shown how many are needed. A chaotic loop loses them at
 * a steady rate. */
static mpfr_prec_t next_precision(const struct exact *exact)
{
    double bits = (double)exact->scratch.precision_bits;
    double for_loop = bits * evaluation_shortfall(exact->evaluation) * 1.125;
    double wanted =
        exact->bits_for_zero > 0 ? (double)exact->bits_for_zero : MAX(2 * bits, for_loop);
    return (mpfr_prec_t)MIN(ceil(wanted / 64) * 64, HIGHEST_PRECISION_BITS);
}

/* Some identities hold at a few points only, as log(x) / log(10) is 3 at 1000. */
static void fold_point(struct exact *exact)
{
    struct exponent_range range = exponent_range_widen();
    g_autoptr(Tape) folded = evaluation_fold(exact->general);
    exponent_range_restore(range);
    g_autoptr(Tape) shared = tape_share(folded);
    exact->folded = tape_apply_identities(shared);
    exact->evaluation = evaluation_create(exact->folded, &exact->scratch);
}

/* Whether a vague point is likely to stay so, as its neighbours did. A large angle needs all the
 * bits before its point, and 1 - cos(x) twice the zeros that a small x has after it. */
static bool seems_undecidable(const struct exact *exact)
{
    long bits = exact->scratch.precision_bits, binades = evaluation_binades(exact->evaluation);
    bool may_lack_bits =
        binades < HIGHEST_PRECISION_BITS && bits < LOWEST_PRECISION_BITS + 2 * binades;
    return has_failed_enough(exact) &&
           (!exact->is_short || (bits >= BRIEF_PRECISION_BITS && !may_lack_bits));
}

bool exact_refine(struct exact *exact)
{
    if (exact->was_asked && !exact->can_improve)
        return false;
    if (exact->scratch.precision_bits == HIGHEST_PRECISION_BITS) {
        if (exact->neighbours && exact->is_vague)
            exact->neighbours->failures++;
        exact->neighbours = NULL;
        return false;
    }
    mpfr_prec_t bits = exact->scratch.precision_bits, next = next_precision(exact);
    if (exact->is_vague && seems_undecidable(exact)) {
        /* Another output may yet be refined. */
        exact->is_vague = false;
        return false;
    }
    if (exact->is_vague && bits == BRIEF_PRECISION_BITS && exact->is_short)
        fold_point(exact);
    if (exact->neighbours && exact->neighbours->loop_bits == 0 && next > 2 * bits &&
        exact->bits_for_zero == 0)
        exact->neighbours->loop_bits = next;
    start_pass(exact, next);
    return true;
}

bool exact_finishes(struct exact *exact, uint64_t *work)
{
    struct exponent_range range = exponent_range_widen();
    enum ending ending;
    *work = 0;
    do {
        ending = evaluation_ending(exact->evaluation);
        *work += evaluation_op_count(exact->evaluation) * exact->scratch.precision_bits / 64;
    } while (ending == ENDING_UNKNOWN &&
             (exact->scratch.precision_bits < COSTLY_PRECISION_BITS || *work < MOST_LOOP_WORK) &&
             exact_refine(exact));
    exponent_range_restore(range);
    return ending == ENDING_FINISHED;
}

/* Notes what an output that is a range says of the precision to come. */
static void note_range(struct exact *exact, const struct interval *x, enum type type)
{
    MPFR_DECL_INIT(width, 32);
    mpfr_sub(width, upper(x), lower(x), MPFR_RNDU);
    mpfr_prec_t bits = exact->scratch.precision_bits;
    /* Terms that cancel leave far less than this, and a step or a lost loop leaves more. */
    bool holds_zero = mpfr_sgn(lower(x)) <= 0 && mpfr_sgn(upper(x)) >= 0;
    if (!holds_zero || !mpfr_regular_p(width) || mpfr_get_exp(width) > -bits / 4) {
        exact->is_vague |= binary_round_end(x, LOWER, type) != binary_round_end(x, UPPER, type);
        return;
    }
    /* Each further bit halves the width, and an error under 2^-21 ULP counts as none. */
    mpfr_exp_t missing =
        mpfr_get_exp(width) - (float_min_exponent(type) - float_precision(type) - 32);
    if (missing > 0 && bits >= GIVE_UP_PRECISION_BITS)
        exact->bits_for_zero = MAX(exact->bits_for_zero, bits + missing);
}

static const struct number *evaluate(struct exact *exact, uint32_t output)
{
    assert(exact->evaluation && output < exact->tape->output_count);
    const struct number *value = evaluation_output(exact->evaluation, output);
    exact->was_asked = true;
    exact->can_improve |= !value->is_final;
    exact->is_vague |= value->known == KNOWN_DEFINED || value->known == KNOWN_NOTHING;
    if (value->known == KNOWN_INTERVAL && !value->interval.is_point &&
        (exact->scratch.precision_bits > LOWEST_PRECISION_BITS || has_failed_enough(exact)))
        note_range(exact, &value->interval, exact->tape->outputs[output].type);
    exact->scratch.used = 0;
    return value;
}

/* An integer or a float that is known, as an interval. */
static const struct interval *interval_of(struct exact *exact, uint32_t output,
                                          const struct number *value)
{
    if (value->known == KNOWN_INTERVAL)
        return &value->interval;
    assert(value->known == KNOWN_BITS);
    struct interval *point = scratch_take(&exact->scratch);
    binary_load_point(point, exact->tape->outputs[output].type, value->bits);
    return point;
}

static mpq_srcptr rational_of(const struct number *value)
{
    return value->has_rational ? value->extras->rational : NULL;
}

struct exact_value exact_value(struct exact *exact, uint32_t output, enum type type)
{
    struct exponent_range range = exponent_range_widen();
    const struct number *value = evaluate(exact, output);
    struct exact_value result = {.state = EXACT_ENCLOSED};
    if (value->known == KNOWN_UNDEFINED) {
        result.state = EXACT_UNDEFINED;
    } else if (value->known == KNOWN_DEFINED || value->known == KNOWN_NOTHING) {
        result.state = EXACT_OPEN;
    } else if (type_is_float(type)) {
        const struct interval *interval = interval_of(exact, output, value);
        result.low_bits = binary_round_end(interval, LOWER, type);
        result.high_bits = binary_round_end(interval, UPPER, type);
    } else {
        assert(type == exact->tape->outputs[output].type);
        result.low_bits = result.high_bits = value->bits;
    }
    exponent_range_restore(range);
    return result;
}

const struct interval *exact_interval(struct exact *exact, uint32_t output)
{
    struct exponent_range range = exponent_range_widen();
    const struct interval *interval = interval_of(exact, output, evaluate(exact, output));
    exponent_range_restore(range);
    return interval;
}

/* The exponent of one ULP at this magnitude. It never falls as the magnitude rises. */
static long ulp_exponent(enum type type, struct leading_bits magnitude, bool got_is_farther)
{
    if (!type_is_float(type))
        return 0;
    int precision = float_precision(type);
    uint128 nearness = (uint128)1 << (128 - precision - 20);
    uint128 past_power = magnitude.significand - ((uint128)1 << 127);
    long binade = magnitude.exponent;
    if (got_is_farther && -magnitude.significand <= nearness)
        binade++;
    if (!got_is_farther && past_power + magnitude.sticky <= nearness)
        binade--;
    return MAX(binade, float_min_exponent(type)) - precision + 1;
}

/* x / 2^exponent, where each end has an exponent of its own. */
static struct exact_bounds bounds_of(const struct interval *x, long lower_exponent,
                                     long upper_exponent)
{
    struct leading_bits low = leading_bits_of_end(x, LOWER);
    struct leading_bits high = leading_bits_of_end(x, UPPER);
    if (low.significand != 0)
        low.exponent -= lower_exponent;
    if (high.significand != 0)
        high.exponent -= upper_exponent;
    /* An error under half the least double counts as 0, since no precision could prove it 0. */
    if (high.exponent < DBL_MIN_EXP - DBL_MANT_DIG - 1)
        return (struct exact_bounds){0, 0};
    /* Nor could any tell an error of 2^1024 from one that agrees with it to 80 bits. */
    if (low.exponent == DBL_MAX_EXP - 1 && ~low.significand >> 48 == 0)
        return (struct exact_bounds){INFINITY, INFINITY};
    return (struct exact_bounds){leading_bits_to_odd(low), leading_bits_to_odd(high)};
}

static void divide_exactly(struct interval *relative, mpq_srcptr value, const struct interval *got)
{
    mpq_t ratio;
    mpq_init(ratio);
    mpfr_get_q(ratio, lower(got));
    mpq_canonicalize(ratio);
    mpq_sub(ratio, ratio, value);
    mpq_div(ratio, ratio, value);
    mpq_abs(ratio, ratio);
    interval_around(relative, mpfr_set_q(relative->ends[LOWER].at, ratio, MPFR_RNDN));
    mpq_clear(ratio);
}

/* value is finite. rational is that same value exactly, or NULL. */
static struct exact_errors errors_between(struct scratch *scratch, const struct interval *value,
                                          mpq_srcptr rational, enum type type, uint64_t got_bits)
{
    struct interval *got = scratch_take(scratch);
    struct interval *difference = scratch_take(scratch);
    struct interval *distance = scratch_take(scratch);
    struct interval *magnitude = scratch_take(scratch);
    binary_load_point(got, type, got_bits);
    interval_subtract(difference, got, value);
    interval_abs(distance, difference);
    interval_abs(magnitude, value);

    /* Positive if got is surely farther from zero than the value is, negative if surely not. */
    int outward = interval_sign(difference) * interval_sign(value);
    long widest = ulp_exponent(type, leading_bits_of_end(magnitude, UPPER), outward >= 0);
    long narrowest = ulp_exponent(type, leading_bits_of_end(magnitude, LOWER), outward > 0);

    struct interval *least = scratch_take(scratch);
    struct interval *relative = scratch_take(scratch);
    binary_load_point(least, type, type_is_float(type) ? float_normal_bits(type) : 1);
    if (!interval_at_most(least, magnitude)) {
        struct interval *divisor = scratch_take(scratch);
        interval_extreme(divisor, UPPER, least, magnitude);
        interval_divide(relative, distance, divisor);
    } else if (interval_is_zero(got)) {
        interval_set_integer(relative, 1);
    } else if (rational) {
        divide_exactly(relative, rational, got);
    } else {
        interval_divide(relative, distance, magnitude);
    }

    return (struct exact_errors){
        .ulp = bounds_of(distance, widest, narrowest),
        .abs = bounds_of(distance, 0, 0),
        .rel = bounds_of(relative, 0, 0),
        .got_is_below = interval_below(difference, 0),
    };
}

struct exact_errors exact_errors(struct exact *exact, uint32_t output, enum type type,
                                 uint64_t got_bits)
{
    struct exponent_range range = exponent_range_widen();
    const struct number *value = evaluate(exact, output);
    const struct interval *interval = interval_of(exact, output, value);
    assert(interval_is_finite(interval));
    struct exact_errors errors =
        errors_between(&exact->scratch, interval, rational_of(value), type, got_bits);
    /* The errors of an exact value are themselves rounded. */
    exact->can_improve |= interval->is_point && errors.rel.low != errors.rel.high;
    exponent_range_restore(range);
    return errors;
}

bool exact_is_lost(struct exact *exact, uint32_t output)
{
    enum type type = exact->tape->outputs[output].type;
    if (exact->scratch.precision_bits < GIVE_UP_PRECISION_BITS || !type_is_float(type))
        return false;
    struct exact_value value = exact_value(exact, output, type);
    return value.state == EXACT_ENCLOSED &&
           ((value.low_bits | value.high_bits) & (type_sign_bit(type) - 1)) == 0;
}

/* Beyond MPFR's range at any precision, and so without digits. */
static bool is_out_of_range(const struct number *value)
{
    return value->has_logarithm && (interval_above(&value->extras->logarithm, mpfr_get_emax()) ||
                                    interval_below(&value->extras->logarithm, mpfr_get_emin()));
}

bool exact_text(struct exact *exact, uint32_t output, int digits, char text[EXACT_TEXT_SIZE])
{
    struct exponent_range range = exponent_range_widen();
    const struct number *value = NULL;
    bool is_decided = false;
    do {
        value = evaluate(exact, output);
        if (value->known == KNOWN_BITS) {
            value_text(exact->tape->outputs[output].type, value->bits, text);
            is_decided = true;
        } else if (value->known == KNOWN_INTERVAL) {
            is_decided = decimal_text(&value->interval, rational_of(value), digits, text);
        }
    } while (!is_decided && !value->is_final && !is_out_of_range(value) &&
             !exact_is_lost(exact, output) && exact_refine(exact));
    exponent_range_restore(range);
    return is_decided;
}

/* The kinds of axis: the values at their positions, and the checks on their arguments. */
#include "core/base/simd/isa.h"
#include "core/case/domain.h"
#include "core/ir/type.h"

#include <mpfr.h>

const struct axis_kind_names axis_kind_names[AXIS_KIND_COUNT] = {
    [AXIS_EVERY_PATTERN] = {"every_pattern", "patterns"},
    [AXIS_EVERY_VALUE] = {"every_value", "every"},
    [AXIS_RANGE] = {"range", "range"},
    [AXIS_LOGRANGE] = {"logrange", "logrange"},
    [AXIS_VALUES] = {"values", "values"},
    [AXIS_RANDOM] = {"random", "random"},
    [AXIS_RANDOM_BITS] = {"random_bits", "random_bits"},
    [AXIS_MIXED] = {"mixed", "mixed"},
    [AXIS_FILE] = {"file", "values"},
};

/* A sampled axis computes its values from a few numbers. Those come from MPFR, and the values from
 * IEEE arithmetic alone, so that every machine gets the same bits. */

enum {
    WORKING_BITS = 256,
    POWER_DIGIT_BITS = 10,
    POWER_TABLE_SIZE = 1 << POWER_DIGIT_BITS,
    /* Up to this count, neighbours differ by more than the error of a double_double. */
    SAMPLED_COUNT_BITS = 48,
};

/* significand * 2^exponent, which cannot overflow. */
struct wide_number {
    struct double_double significand;
    int64_t exponent;
};

struct spacing {
    struct axis_steps steps;

    /* A mixed axis draws from these too. */
    struct axis specials;

    /* A logrange is first * ratio^i, with a factor for each digit of i: entry d of table k holds
     * ratio^(d * POWER_TABLE_SIZE^k). The tables lie one after the other. */
    struct wide_number first;
    struct wide_number powers[];
};

static void set_value(mpfr_ptr value, enum type type, uint64_t bits)
{
    if (type_is_float(type))
        mpfr_set_d(value, float_to_double(type, bits), MPFR_RNDN);
    else if (type_is_signed_integer(type))
        mpfr_set_si(value, integer_extend(type, bits), MPFR_RNDN);
    else
        mpfr_set_ui(value, bits, MPFR_RNDN);
}

static struct double_double get_double_double(mpfr_srcptr value)
{
    MPFR_DECL_INIT(rest, WORKING_BITS);
    double high = mpfr_get_d(value, MPFR_RNDN);
    mpfr_sub_d(rest, value, high, MPFR_RNDN);
    return (struct double_double){high, mpfr_get_d(rest, MPFR_RNDN)};
}

static struct wide_number get_wide_number(mpfr_srcptr value)
{
    MPFR_DECL_INIT(significand, WORKING_BITS);
    mpfr_exp_t exponent;
    mpfr_frexp(&exponent, significand, value, MPFR_RNDN);
    return (struct wide_number){get_double_double(significand), exponent};
}

static void space_integers(struct axis_steps *spacing, const struct axis *axis)
{
    uint64_t low = rank_of_bits(axis->type, axis->low), high = rank_of_bits(axis->type, axis->high);
    uint64_t span = MAX(low, high) - MIN(low, high), steps = axis->count - 1;
    __uint128_t step = (((__uint128_t)span << 64) + steps - 1) / steps;
    step = high < low ? 0 - step : step;
    spacing->whole = (uint64_t)(step >> 64);
    spacing->fraction = (uint64_t)step;
}

static void space_floats(struct axis_steps *spacing, const struct axis *axis, mpfr_ptr low,
                         mpfr_ptr high)
{
    /* Scaling the ends to near 1 keeps huge spans finite and tiny steps precise. */
    long exponent = mpfr_get_exp(mpfr_cmpabs(low, high) > 0 ? low : high);
    exponent = CLAMP(exponent, -1000, 1000);
    spacing->scale = power_of_two((int)exponent);
    mpfr_div_2si(low, low, exponent, MPFR_RNDN);
    mpfr_div_2si(high, high, exponent, MPFR_RNDN);

    MPFR_DECL_INIT(span, WORKING_BITS);
    MPFR_DECL_INIT(value, WORKING_BITS);
    mpfr_sub(span, high, low, MPFR_RNDN);
    uint64_t steps = axis->kind == AXIS_RANGE ? axis->count - 1 : 1;
    mpfr_div_ui(value, span, steps, MPFR_RNDN);
    spacing->step = get_double_double(value);
    if (axis->kind == AXIS_RANGE) {
        mpfr_div(value, low, value, MPFR_RNDN);
        double zero_position = rint(-mpfr_get_d(value, MPFR_RNDN));
        spacing->origin_position = CLAMP(zero_position, 0, (double)steps);
    }
    /* Dividing last makes an origin of zero exact. */
    mpfr_mul_d(value, span, spacing->origin_position, MPFR_RNDN);
    mpfr_div_ui(value, value, steps, MPFR_RNDN);
    mpfr_add(value, value, low, MPFR_RNDN);
    spacing->origin = get_double_double(value);
}

/* Stores the power of ten that was rounded to make end, if there is one. The tiniest subnormals are
 * also powers of two, and count as those. */
static bool find_power_of_ten(mpfr_ptr power, enum type type, mpfr_srcptr end)
{
    mpfr_abs(power, end, MPFR_RNDN);
    mpfr_log10(power, power, MPFR_RNDN);
    mpfr_round(power, power);
    if (mpfr_min_prec(end) == 1 && !mpfr_zero_p(power))
        return false;
    mpfr_exp10(power, power, MPFR_RNDN);
    mpfr_copysign(power, power, end, MPFR_RNDN);
    return float_from_double(type, mpfr_get_d(power, MPFR_RNDN)) ==
           float_from_double(type, mpfr_get_d(end, MPFR_RNDN));
}

/* From 1e-6 to 1e6, the rounding of the ends must not push 1000 to its neighbour. */
static void restore_powers_of_ten(enum type type, mpfr_ptr low, mpfr_ptr high)
{
    MPFR_DECL_INIT(low_power, WORKING_BITS);
    MPFR_DECL_INIT(high_power, WORKING_BITS);
    if (find_power_of_ten(low_power, type, low) && find_power_of_ten(high_power, type, high)) {
        mpfr_set(low, low_power, MPFR_RNDN);
        mpfr_set(high, high_power, MPFR_RNDN);
    }
}

static struct spacing *space_geometrically(const struct axis *axis, mpfr_ptr low, mpfr_ptr high)
{
    if (type_is_float(axis->type))
        restore_powers_of_ten(axis->type, low, high);
    uint64_t steps = axis->count - 1;
    size_t last_table = (g_bit_storage(steps) - 1) / POWER_DIGIT_BITS;
    size_t entries = last_table * POWER_TABLE_SIZE + (steps >> last_table * POWER_DIGIT_BITS) + 1;
    struct spacing *spacing = g_malloc0(sizeof *spacing + entries * sizeof *spacing->powers);
    spacing->first = get_wide_number(low);

    MPFR_DECL_INIT(ratio, WORKING_BITS);
    MPFR_DECL_INIT(power, WORKING_BITS);
    mpfr_div(power, high, low, MPFR_RNDN);
    mpfr_rootn_ui(power, power, steps, MPFR_RNDN);
    for (size_t i = 0; i < entries; i++) {
        if (i % POWER_TABLE_SIZE == 0) {
            mpfr_set(ratio, power, MPFR_RNDN);
            mpfr_set_ui(power, 1, MPFR_RNDN);
        }
        spacing->powers[i] = get_wide_number(power);
        mpfr_mul(power, power, ratio, MPFR_RNDN);
    }
    return spacing;
}

/* Its ends, and the special values between them. */
static struct spacing *list_specials(const struct axis *axis)
{
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_array_append_vals(kept, (uint64_t[]){axis->low, axis->high}, 2);
    struct spacing *spacing = g_new0(struct spacing, 1);
    struct axis *specials = &spacing->specials;
    enum type type = axis->type;
    axis_specials(specials, type);
    for (const uint64_t *bits = specials->values; bits < specials->values + specials->count; bits++)
        if (rank_of_bits(type, *bits) > rank_of_bits(type, axis->low) &&
            rank_of_bits(type, *bits) < rank_of_bits(type, axis->high))
            g_array_append_vals(kept, bits, 1);
    g_free(specials->values);
    specials->count = kept->len;
    specials->values = g_array_steal(kept, NULL);
    return spacing;
}

static struct spacing *spacing_create(const struct axis *axis)
{
    if (axis->kind == AXIS_MIXED)
        return list_specials(axis);
    MPFR_DECL_INIT(low, WORKING_BITS);
    MPFR_DECL_INIT(high, WORKING_BITS);
    set_value(low, axis->type, axis->low);
    set_value(high, axis->type, axis->high);
    if (axis->kind == AXIS_LOGRANGE)
        return space_geometrically(axis, low, high);
    struct spacing *spacing = g_new0(struct spacing, 1);
    if (type_is_float(axis->type))
        space_floats(&spacing->steps, axis, low, high);
    else
        space_integers(&spacing->steps, axis);
    return spacing;
}

/* Equal axes share one slot, which lasts as long as the process, so axes can be copied freely. */
static struct spacing **spacing_intern(const struct axis *axis)
{
    static GMutex lock;
    static GHashTable *slots;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (!slots)
        slots = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    const uint64_t fields[] = {axis->kind, axis->type, axis->low, axis->high, axis->count};
    g_autoptr(GBytes) key = g_bytes_new(fields, sizeof fields);
    struct spacing **slot = g_hash_table_lookup(slots, key);
    if (!slot) {
        slot = g_new0(struct spacing *, 1);
        g_hash_table_insert(slots, g_steal_pointer(&key), slot);
    }
    return slot;
}

/* For a range, a logrange, a mixed axis or a random float whose ends differ. The first call works
 * it out. */
static const struct spacing *spacing_of(const struct axis *axis)
{
    if (g_once_init_enter(axis->spacing)) {
        g_once_init_leave(axis->spacing, spacing_create(axis));
        mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
    }
    return *axis->spacing;
}

PORTABLE struct double_double multiply(struct double_double a, struct double_double b)
{
    double high = a.high * b.high;
    double low = fma(a.high, b.high, -high) + (a.high * b.low + a.low * b.high);
    double sum = high + low;
    return (struct double_double){sum, low - (sum - high)};
}

/* In two steps, since 2^exponent itself may lie beyond a double. */
PORTABLE double scale_by(double value, int64_t exponent)
{
    uint64_t biased = (uint64_t)(exponent + 2046);
    return value * double_of_bits(biased / 2 << 52) * double_of_bits((biased - biased / 2) << 52);
}

PORTABLE void round_doubles_to(enum type type, size_t count, uint64_t *bits)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        bits[i] = float_from_double(type, double_of_bits(bits[i]));
}

/* Each holds the bits of a double, and then those of the nearest value of this type. */
VECTORISED static void round_doubles(enum type type, size_t count, uint64_t *bits)
{
    FOR_FLOAT_TYPE(type, round_doubles_to, count, bits);
}

VECTORISED static void count_from(uint64_t first, uint64_t step, uint64_t mask, size_t count,
                                  uint64_t *bits)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        bits[i] = (first + step * i) & mask;
}

static void every_value(const struct axis *axis, uint64_t first, size_t count, uint64_t *bits)
{
    enum type type = axis->type;
    uint64_t rank = rank_of_bits(type, axis->low) + first, zero = rank_of_bits(type, 0);
    size_t falling = type_is_float(type) && rank < zero ? MIN(count, zero - rank) : 0;
    count_from(bits_of_rank(type, rank), UINT64_MAX, type_mask(type), falling, bits);
    count_from(bits_of_rank(type, rank + falling), 1, type_mask(type), count - falling,
               bits + falling);
}

/* The nearest integer to a value below 2^64 in magnitude, modulo 2^64. */
PORTABLE uint64_t nearest_integer(double high, double low)
{
    /* Adding this leaves a number below 2^51, rounded to an integer, in the sum's low bits. */
    const double shifter = 0x1.8p52;
    double upper = high * 0x1p-32 + shifter;
    double rest = high - (upper - shifter) * 0x1p32;
    double lower = rest + shifter;
    double carry = ((rest - (lower - shifter)) + low) + shifter;
    return (bits_of_double(upper) << 32) + bits_of_double(lower) + bits_of_double(carry) -
           2 * bits_of_double(shifter);
}

/* The positions differ only in their lowest digit. */
VECTORISED static void logrange_run(const struct axis *axis, uint64_t first, size_t count,
                                    uint64_t *bits)
{
    const struct spacing *spacing = spacing_of(axis);
    struct wide_number base = spacing->first;
    const struct wide_number *table = spacing->powers;
    const struct wide_number *powers = table + first % POWER_TABLE_SIZE;
    for (uint64_t rest = first / POWER_TABLE_SIZE; rest > 0; rest /= POWER_TABLE_SIZE) {
        table += POWER_TABLE_SIZE;
        base.significand = multiply(base.significand, table[rest % POWER_TABLE_SIZE].significand);
        base.exponent += table[rest % POWER_TABLE_SIZE].exponent;
    }
    if (type_is_float(axis->type)) {
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            double value = multiply(base.significand, powers[i].significand).high;
            bits[i] = bits_of_double(scale_by(value, base.exponent + powers[i].exponent));
        }
        round_doubles(axis->type, count, bits);
        return;
    }
    uint64_t mask = type_mask(axis->type);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        struct double_double value = multiply(base.significand, powers[i].significand);
        double scale = scale_by(1, base.exponent + powers[i].exponent);
        bits[i] = nearest_integer(value.high * scale, value.low * scale) & mask;
    }
}

static void logrange(const struct axis *axis, uint64_t first, size_t count, uint64_t *bits)
{
    for (size_t done = 0, run; done < count; done += run) {
        run = MIN(count - done, POWER_TABLE_SIZE - (first + done) % POWER_TABLE_SIZE);
        logrange_run(axis, first + done, run, bits + done);
    }
    /* As in with_exact_ends. */
    if (first == 0)
        bits[0] = axis->low;
    if (first + count == axis->count)
        bits[count - 1] = axis->high;
}

/* Whether the end is as far out as the type goes, and so says nothing of the values' size. */
static bool end_is_open(enum type type, uint64_t end)
{
    if (type_is_float(type))
        return float_magnitude(type, end) >= (int64_t)float_overflow_bits(type) - 1;
    uint64_t rank = rank_of_bits(type, end);
    return rank == type_mask(type) || (rank == 0 && type_is_signed_integer(type));
}

bool axis_is_uniform(const struct axis *axis)
{
    return axis->kind == AXIS_RANDOM ||
           (axis->kind == AXIS_MIXED && !end_is_open(axis->type, axis->low) &&
            !end_is_open(axis->type, axis->high));
}

/* Uniform in value. An open end lies reach beyond zero, or beyond the other end. */
static uint64_t plain_value(const struct axis *axis, uint64_t word, double reach)
{
    enum type type = axis->type;
    bool low_is_open = end_is_open(type, axis->low), high_is_open = end_is_open(type, axis->high);
    uint64_t least = rank_of_bits(type, axis->low), greatest = rank_of_bits(type, axis->high);
    if (!type_is_float(type)) {
        uint64_t centre = CLAMP(rank_of_bits(type, 0), least, greatest);
        uint64_t steps = (uint64_t)(10 * reach);
        least = low_is_open ? centre - MIN(steps, centre - least) : least;
        greatest = high_is_open ? centre + MIN(steps, greatest - centre) : greatest;
        return bits_of_rank(type, least + word_up_to(word, greatest - least));
    }
    double low = float_to_double(type, axis->low), high = float_to_double(type, axis->high);
    double from = low_is_open ? fmin(high, 0) - reach : low;
    double to = high_is_open ? fmax(low, 0) + reach : high;
    double share = (double)(word >> 11) * 0x1p-53;
    uint64_t rank = rank_of_bits(type, float_from_double(type, from * (1 - share) + to * share));
    return bits_of_rank(type, CLAMP(rank, least, greatest));
}

/* All the mixed axes of a domain take the same turn at a point, so that a function of many inputs
 * meets points at which each is plain. */
static void words_to_mixture(const struct axis *axis, uint64_t first, size_t count, uint64_t *bits)
{
    const struct axis *specials = &spacing_of(axis)->specials;
    uint64_t least = rank_of_bits(axis->type, axis->low);
    uint64_t span = rank_of_bits(axis->type, axis->high) - least;
    for (size_t i = 0; i < count; i++) {
        uint64_t turn = (first + i) % 4;
        if (turn == 3)
            bits[i] = specials->values[word_up_to(bits[i], specials->count - 1)];
        else if (turn == 2)
            bits[i] = bits_of_rank(axis->type, least + word_up_to(bits[i], span));
        else
            bits[i] = plain_value(axis, bits[i], turn == 0 ? 1 : 10);
    }
}

static enum formula_kind formula_kind_of(const struct axis *axis)
{
    bool is_float = type_is_float(axis->type);
    switch (axis->kind) {
    case AXIS_EVERY_PATTERN:
        return FORMULA_PATTERNS;
    case AXIS_EVERY_VALUE:
        return FORMULA_RANKS;
    case AXIS_RANGE:
        return !axis->spacing ? FORMULA_CONSTANT
               : is_float     ? FORMULA_FLOAT_RANGE
                              : FORMULA_INTEGER_RANGE;
    case AXIS_LOGRANGE:
        return axis->spacing ? FORMULA_NONE : FORMULA_CONSTANT;
    case AXIS_RANDOM:
        return !is_float       ? FORMULA_RANDOM_INTEGER
               : axis->spacing ? FORMULA_RANDOM_FLOAT
                               : FORMULA_CONSTANT;
    case AXIS_RANDOM_BITS:
        return FORMULA_RANDOM_BITS;
    default:
        return FORMULA_NONE;
    }
}

struct axis_formula domain_formula(const struct domain *domain, uint32_t input)
{
    const struct axis *axis = &domain->axes[input];
    struct axis_formula formula = {
        .kind = formula_kind_of(axis),
        .type = axis->type,
        .stride = axis->stride,
        .count = axis->count,
        .low = axis->low,
        .high = axis->high,
        .stream = axis_is_random(axis) ? random_word(scramble(domain->seed), input + 1) : 0,
    };
    /* Between -0 and +0, only a range has both. */
    if (formula.kind == FORMULA_CONSTANT && axis->kind == AXIS_RANDOM)
        formula.high = formula.low;
    if (formula.kind == FORMULA_FLOAT_RANGE || formula.kind == FORMULA_INTEGER_RANGE ||
        formula.kind == FORMULA_RANDOM_FLOAT)
        formula.steps = spacing_of(axis)->steps;
    return formula;
}

/* Inlined for each type and kind, which the loop then knows. */
PORTABLE void apply_as(enum type type, enum formula_kind kind, struct axis_formula formula,
                       uint64_t first, size_t count, uint64_t *bits)
{
    formula.type = type;
    formula.kind = kind;
#pragma GCC ivdep
    for (size_t i = 0; i < count; i++)
        bits[i] = axis_formula_bits(formula, first + i);
}

VECTORISED static void apply_formula(struct axis_formula formula, uint64_t first, size_t count,
                                     uint64_t *bits)
{
    enum type type = formula.type;
    if (formula.kind == FORMULA_FLOAT_RANGE)
        FOR_FLOAT_TYPE(type, apply_as, FORMULA_FLOAT_RANGE, formula, first, count, bits);
    else if (formula.kind == FORMULA_RANDOM_FLOAT)
        FOR_FLOAT_TYPE(type, apply_as, FORMULA_RANDOM_FLOAT, formula, first, count, bits);
    else if (formula.kind == FORMULA_RANDOM_BITS)
        apply_as(type, FORMULA_RANDOM_BITS, formula, first, count, bits);
    else
        apply_as(type, formula.kind, formula, first, count, bits);
}

void domain_generate(const struct domain *domain, uint32_t input, uint64_t first, size_t count,
                     uint64_t *bits)
{
    const struct axis *axis = &domain->axes[input];
    struct axis_formula formula = domain_formula(domain, input);
    if (formula.kind == FORMULA_PATTERNS) {
        count_from(first, 1, UINT64_MAX, count, bits);
    } else if (formula.kind == FORMULA_RANKS) {
        every_value(axis, first, count, bits);
    } else if (formula.kind != FORMULA_NONE) {
        apply_formula(formula, first, count, bits);
    } else if (axis->kind == AXIS_LOGRANGE) {
        logrange(axis, first, count, bits);
    } else if (axis->kind == AXIS_MIXED) {
        formula.kind = FORMULA_RANDOM_BITS;
        formula.type = TYPE_U64;
        apply_formula(formula, first, count, bits);
        words_to_mixture(axis, first, count, bits);
    } else {
        memcpy(bits, axis->values + first, count * sizeof *bits);
    }
}

/* Making axes, and refusing those that make no sense. */

static void axis_start(struct axis *axis, enum axis_kind kind, enum type type, uint64_t count)
{
    *axis = (struct axis){.kind = kind, .type = type, .name = axis->name, .count = count};
}

static uint64_t saturating_count(uint64_t last_position)
{
    return last_position == UINT64_MAX ? UINT64_MAX : last_position + 1;
}

static bool is_less(enum type type, uint64_t a, uint64_t b)
{
    return type_is_float(type) ? float_to_double(type, a) < float_to_double(type, b)
                               : rank_of_bits(type, a) < rank_of_bits(type, b);
}

static enum status refuse_ends(const char *function, enum type type, uint64_t low, uint64_t high,
                               const char *cause, struct error *err)
{
    char low_text[VALUE_TEXT_SIZE], high_text[VALUE_TEXT_SIZE];
    return error_set(err, STATUS_BAD_INPUT, "%s from %s to %s in %s: %s", function,
                     value_text(type, low, low_text), value_text(type, high, high_text),
                     type_name(type), cause);
}

enum status axis_every_pattern(struct axis *axis, enum type type, struct error *err G_GNUC_UNUSED)
{
    axis_start(axis, AXIS_EVERY_PATTERN, type, saturating_count(type_mask(type)));
    axis->high = type_mask(type);
    return STATUS_OK;
}

enum status axis_every_value(struct axis *axis, enum type type, uint64_t low, uint64_t high,
                             struct error *err)
{
    if (isnan(number_of(type, low)) || isnan(number_of(type, high)))
        return refuse_ends("every", type, low, high, "an end cannot be NaN", err);
    if (is_less(type, high, low))
        return refuse_ends("every", type, low, high, "give the lower end first", err);
    if (type_is_float(type)) {
        low = low == 0 ? type_sign_bit(type) : low;
        high = high == type_sign_bit(type) ? 0 : high;
    }
    axis_start(axis, AXIS_EVERY_VALUE, type,
               saturating_count(rank_of_bits(type, high) - rank_of_bits(type, low)));
    axis->low = low;
    axis->high = high;
    return STATUS_OK;
}

/* NULL if the ends suit this kind of axis. */
static const char *fault_of_ends(enum axis_kind kind, enum type type, uint64_t low, uint64_t high,
                                 uint64_t count)
{
    double from = number_of(type, low), to = number_of(type, high);
    if (kind == AXIS_MIXED)
        return rank_of_bits(type, high) < rank_of_bits(type, low) ? "give the lower end first"
                                                                  : NULL;
    if (!isfinite(from) || !isfinite(to))
        return "both ends must be finite in this type";
    if (kind == AXIS_RANDOM)
        return is_less(type, high, low) ? "give the lower end first" : NULL;
    if (kind == AXIS_LOGRANGE && !(from > 0 && to > 0) && !(from < 0 && to < 0))
        return "the ends must be nonzero in this type and of one sign; range can span zero";
    if (count == 1 && low != high)
        return "it includes both ends, so it needs at least 2 points";
    return NULL;
}

enum status axis_sampled(struct axis *axis, enum axis_kind kind, enum type type, uint64_t low,
                         uint64_t high, uint64_t count, struct error *err)
{
    const char *function = axis_kind_names[kind].name;
    if (count == 0)
        return error_set(err, STATUS_BAD_INPUT, "%s needs at least 1 point", function);
    if (count > (uint64_t)1 << SAMPLED_COUNT_BITS)
        return error_set(err, STATUS_BAD_INPUT,
                         "%s takes at most 2^%d points, a limit that --max-points cannot raise",
                         function, SAMPLED_COUNT_BITS);
    if (kind == AXIS_MIXED) {
        low = isnan(number_of(type, low)) ? bits_of_rank(type, 0) : low;
        high = isnan(number_of(type, high)) ? bits_of_rank(type, type_mask(type)) : high;
    }
    bool has_ends = kind != AXIS_RANDOM_BITS;
    const char *fault = has_ends ? fault_of_ends(kind, type, low, high, count) : NULL;
    if (fault)
        return refuse_ends(function, type, low, high, fault, err);

    axis_start(axis, kind, type, count);
    axis->low = has_ends ? low : 0;
    axis->high = has_ends ? high : type_mask(type);
    if (kind == AXIS_MIXED || (has_ends && (is_less(type, low, high) || is_less(type, high, low))))
        axis->spacing = spacing_intern(axis);
    return STATUS_OK;
}

enum status axis_values(struct axis *axis, enum type type, const uint64_t *values, uint64_t count,
                        struct error *err)
{
    if (count == 0)
        return error_set(err, STATUS_BAD_INPUT, "values needs at least 1 value");
    axis_start(axis, AXIS_VALUES, type, count);
    axis->values = g_memdup2(values, count * sizeof *values);
    return STATUS_OK;
}

/* Adds the ranks of a magnitude and its neighbours, with both signs. */
static void add_around(GArray *ranks, enum type type, uint64_t magnitude)
{
    for (uint64_t bits = magnitude - 1; bits != magnitude + 2; bits++) {
        if (type_is_float(type) && bits > float_overflow_bits(type))
            continue;
        uint64_t negated = type_is_float(type) ? bits | type_sign_bit(type) : 0 - bits;
        uint64_t pair[] = {rank_of_bits(type, bits & type_mask(type)),
                           rank_of_bits(type, negated & type_mask(type))};
        g_array_append_vals(ranks, pair, 2);
    }
}

/* Only the powers of two at which behaviour changes, so that a grid of three stays small. */
static void add_float_specials(GArray *ranks, enum type type)
{
    int p = float_precision(type), min = float_min_exponent(type), max = float_max_exponent(type);
    const int exponents[] = {min - p + 1, min, min + 1, min / 2, -p, 1 - p,         -2,      -1,
                             0,           1,   2,       7,       8,  p - 1,         p,       15,
                             16,          31,  32,      63,      64, (max + 1) / 2, max - 1, max};
    for (size_t i = 0; i < G_N_ELEMENTS(exponents); i++)
        add_around(ranks, type, float_from_double(type, ldexp(1, exponents[i])));
    const double others[] = {1.5, 2.5, 3, INFINITY};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        add_around(ranks, type, float_from_double(type, others[i]));
    uint64_t nan_rank = rank_of_bits(type, float_nan_bits(type));
    g_array_append_val(ranks, nan_rank);
}

static gint compare_ranks(gconstpointer left, gconstpointer right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

void axis_specials(struct axis *axis, enum type type)
{
    g_autoptr(GArray) ranks = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (type_is_float(type))
        add_float_specials(ranks, type);
    else
        for (int exponent = 0; exponent < type_bits(type); exponent++)
            add_around(ranks, type, (uint64_t)1 << exponent);
    g_array_sort(ranks, compare_ranks);

    axis_start(axis, AXIS_VALUES, type, 0);
    axis->values = g_new(uint64_t, ranks->len);
    for (guint i = 0; i < ranks->len; i++) {
        uint64_t bits = bits_of_rank(type, g_array_index(ranks, uint64_t, i));
        if (axis->count == 0 || axis->values[axis->count - 1] != bits)
            axis->values[axis->count++] = bits;
    }
}

void axis_clear(struct axis *axis)
{
    g_free(axis->values);
    *axis = (struct axis){0};
}

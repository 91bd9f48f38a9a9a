/* The matrix, and why it bounds the errors, are those of core/eval/ball/covariance.c. Here it
 * serves one point, in long doubles, whose range holds the square of an error of 2^-4096. */
#include "core/eval/mpfr/midpoint.h"

#include "core/eval/mpfr/convert.h"
#include "core/ir/formula.h"

#include <float.h>

_Static_assert(LDBL_MIN_EXP < -16000 && LDBL_MANT_DIG >= 53, "variances need this range");

enum {
    MOST_ROWS = 32,
    NO_ROW = MOST_ROWS,  /* whose entries stay 0 */
    MOST_EXPONENT = 900, /* of a middle, which a double then holds to 53 bits */
};

/* Within these, no product overflows, and what underflows is far less than the margins. */
#define LEAST_ERROR 0x1p-7000L
#define MOST_SLOPE 0x1p2000L
/* Covers a middle's rounding to a double, and the few roundings made in computing a bound. */
#define MARGIN 0x1p-50L

/* The derivatives by x and y of the functions that are smooth wherever these are finite. */
static const char *const derivatives[OP_COUNT][2] = {
    [OP_SQRT] = {"0.5 / sqrt(x)"},
    [OP_RSQRT] = {"rsqrt(x) / x * -0.5"},
    [OP_CBRT] = {"cbrt(x) / x / 3"},
    [OP_HYPOT] = {"x / hypot(x, y)", "y / hypot(x, y)"},
    [OP_EXP] = {"exp(x)"},
    [OP_EXPM1] = {"exp(x)"},
    [OP_EXP2] = {"exp2(x) * log(2)"},
    [OP_LOG] = {"1 / x"},
    [OP_LOG1P] = {"1 / (x + 1)"},
    [OP_LOG2] = {"1 / (x * log(2))"},
    [OP_POW] = {"y * pow(x, y - 1)", "pow(x, y) * log(x)"},
    [OP_SIN] = {"cos(x)"},
    [OP_COS] = {"-sin(x)"},
    [OP_TAN] = {"t = tan(x); t * t + 1"},
    [OP_ATAN] = {"1 / (x * x + 1)"},
    [OP_SINH] = {"cosh(x)"},
    [OP_COSH] = {"sinh(x)"},
    [OP_TANH] = {"c = cosh(x); 1 / (c * c)"},
    [OP_ERF] = {"exp(-x * x) / sqrt(atan(1))"},
    [OP_ERFC] = {"-exp(-x * x) / sqrt(atan(1))"},
};

struct midpoints {
    struct scratch *scratch;
    struct scratch rough; /* for derivatives */
    struct tape *formulas[OP_COUNT][2];

    long double rounding; /* of an op, over its result */
    long double largest;  /* of the middles so far */
    long double inflation;
    uint64_t op_count;
    bool is_exhausted;
    unsigned row_count; /* none from here on has been used since the start */
    const struct number *owners[MOST_ROWS];
    uint64_t last_use[MOST_ROWS]; /* 0 for a row that is free */
    long double matrix[MOST_ROWS + 1][MOST_ROWS + 1];
};

/* An operand, and the op's derivative by it: within spread of slope, across all the operands. */
struct operand {
    const struct interval *middle;
    long double value, radius; /* value is the middle, as a double */
    unsigned row;
    long double slope, spread;
};

struct midpoints *midpoints_create(struct scratch *scratch)
{
    struct midpoints *m = g_new0(struct midpoints, 1);
    m->scratch = scratch;
    m->rough.precision_bits = 64;
    return m;
}

void midpoints_destroy(struct midpoints *m)
{
    if (!m)
        return;
    for (enum op op = 0; op < OP_COUNT; op++)
        for (int k = 0; k < 2; k++)
            tape_destroy(m->formulas[op][k]);
    scratch_clear(&m->rough);
    g_free(m);
}

void midpoints_start(struct midpoints *m)
{
    m->rounding = ldexpl(1, 1 - (int)m->scratch->precision_bits) * (1 + MARGIN);
    m->largest = 0;
    m->inflation = 1;
    m->op_count = 0;
    m->is_exhausted = false;
    for (; m->row_count > 0; m->row_count--) {
        m->owners[m->row_count - 1] = NULL;
        m->last_use[m->row_count - 1] = 0;
    }
}

bool midpoints_are_exhausted(const struct midpoints *m)
{
    return m->is_exhausted;
}

static unsigned row_of(const struct midpoints *m, const struct number *number)
{
    return number->has_middle && number->row < NO_ROW && m->owners[number->row] == number
               ? number->row
               : NO_ROW;
}

void midpoints_release(struct midpoints *m, const struct number *number)
{
    unsigned row = row_of(m, number);
    if (row != NO_ROW) {
        m->owners[row] = NULL;
        m->last_use[row] = 0;
    }
}

/* middle +- radius, with closed ends. */
static void set_around(struct interval *result, mpfr_srcptr middle, long double radius)
{
    MPFR_DECL_INIT(reach, DBL_MANT_DIG);
    int exponent = 0;
    mpfr_set_d(reach, (double)(frexpl(radius, &exponent) * (1 + MARGIN)), MPFR_RNDU);
    mpfr_mul_2si(reach, reach, exponent, MPFR_RNDU);
    mpfr_sub(result->ends[LOWER].at, middle, reach, MPFR_RNDD);
    mpfr_add(result->ends[UPPER].at, middle, reach, MPFR_RNDU);
    result->ends[LOWER].open = result->ends[UPPER].open = false;
    interval_finish(result);
}

void midpoint_settle(const struct number *number)
{
    if (!number->is_pending)
        return;
    struct number *settled = (struct number *)number;
    mpfr_srcptr middle = lower(&number->extras->middle);
    interval_prepare(&settled->interval, mpfr_get_prec(middle));
    set_around(&settled->interval, middle, number->extras->radius);
    settled->is_pending = false;
}

static bool is_moderate(mpfr_srcptr x)
{
    return mpfr_zero_p(x) || (mpfr_regular_p(x) && labs(mpfr_get_exp(x)) <= MOST_EXPONENT);
}

/* At least the width of x. */
static long double width_of(const struct interval *x)
{
    MPFR_DECL_INIT(width, DBL_MANT_DIG);
    mpfr_sub(width, upper(x), lower(x), MPFR_RNDU);
    long exponent = 0;
    double fraction = mpfr_get_d_2exp(&exponent, width, MPFR_RNDU);
    return ldexpl(fraction, (int)CLAMP(exponent, -7000, 7000));
}

/* Gives a narrow interval a middle too, which is its lower end. */
static bool adopt(const struct midpoints *m, struct number *number)
{
    const struct interval *x = &number->interval;
    if (!is_moderate(lower(x)) || !is_moderate(upper(x)))
        return false;
    double value = mpfr_get_d(lower(x), MPFR_RNDN);
    long double radius = x->is_point ? 0 : width_of(x);
    if (radius > fabs(value) * 0x1p-32)
        return false;
    struct number_extras *extras = number_extras(number);
    interval_prepare(&extras->middle, m->scratch->precision_bits);
    interval_around(&extras->middle, mpfr_set(extras->middle.ends[LOWER].at, lower(x), MPFR_RNDN));
    extras->value = value;
    extras->radius = radius;
    number->has_middle = true;
    number->row = NO_ROW;
    return true;
}

static bool derive_by_formula(struct midpoints *m, enum op op, struct operand *x, unsigned k)
{
    static const char *const names[] = {"x", "y", NULL};
    if (!m->formulas[op][k])
        m->formulas[op][k] = formula_parse(derivatives[op][k], names, TYPE_F64);
    const struct tape *formula = m->formulas[op][k];
    const struct interval *values[16] = {0};
    g_assert(formula->node_count <= G_N_ELEMENTS(values));
    m->rough.used = 0;
    for (uint32_t i = 0; i < formula->node_count; i++) {
        const struct node *node = &formula->nodes[i];
        if (node->operand_count > 0) {
            values[i] = enclose_binary(&m->rough, node->op, values[node->operands[0]],
                                       values[node->operands[node->operand_count - 1]]);
        } else if (node->op == OP_CONSTANT || node->immediate < op_info(op)->arity) {
            struct interval *leaf = scratch_take(&m->rough);
            values[i] = leaf;
            if (node->op == OP_CONSTANT)
                binary_load_point(leaf, TYPE_F64, node->immediate);
            else
                set_around(leaf, lower(x[node->immediate].middle), x[node->immediate].radius);
        }
    }
    const struct interval *slope = values[formula->outputs[0].node];
    if (!slope || !is_moderate(lower(slope)) || !is_moderate(upper(slope)))
        return false;
    x[k].slope = mpfr_get_d(lower(slope), MPFR_RNDN);
    x[k].spread = width_of(slope);
    return true;
}

static bool find_derivatives(struct midpoints *m, enum op op, struct operand *x)
{
    switch (op) {
    case OP_NEG:
    case OP_ABS:
        x[0].slope = op == OP_NEG || x[0].value < 0 ? -1 : 1;
        return op == OP_NEG || x[0].radius < fabsl(x[0].value) / 2;
    case OP_ADD:
    case OP_SUB:
        x[0].slope = 1;
        x[1].slope = op == OP_ADD ? 1 : -1;
        return true;
    case OP_MUL:
    case OP_FMA:
        for (int k = 0; k < 2; k++) {
            x[k].slope = x[1 - k].value;
            x[k].spread = x[1 - k].radius;
        }
        x[2].slope = 1;
        return true;
    case OP_DIV: {
        /* For t <= 1/8, 1 / (1 - t) is at most 1 + 2t, and its square at most 1 + 3t. */
        long double inverse = 1 / x[1].value, t = x[1].radius * fabsl(inverse);
        x[0].slope = inverse;
        x[0].spread = fabsl(inverse) * 2 * t;
        x[1].slope = -x[0].value * inverse * inverse;
        x[1].spread = (2 * x[0].radius + 3 * t * fabsl(x[0].value)) * inverse * inverse;
        return x[1].value != 0 && t <= 0.125L;
    }
    default:
        for (unsigned k = 0; k < op_info(op)->arity; k++)
            if (x[k].radius > 0 && !derive_by_formula(m, op, x, k))
                return false;
        return true;
    }
}

static unsigned claim_row(struct midpoints *m, const struct number *owner)
{
    unsigned row = 0;
    for (unsigned i = 1; i < MIN(m->row_count + 1, MOST_ROWS) && m->last_use[row] != 0; i++)
        row = m->last_use[i] < m->last_use[row] ? i : row;
    m->row_count = MAX(m->row_count, row + 1);
    m->owners[row] = owner;
    m->last_use[row] = m->op_count;
    return row;
}

/* Gives result its row, and returns its radius. The op's error is that of the slopes, and at most
 * rest besides; reach is what the radii alone say of it. */
static long double follow_covariance(struct midpoints *m, struct number *result,
                                     const struct operand *x, unsigned arity, long double rest,
                                     long double reach)
{
    m->op_count++;
    for (unsigned k = 0; k < arity; k++) {
        if (x[k].row != NO_ROW)
            m->last_use[x[k].row] = m->op_count;
        else
            rest += fabsl(x[k].slope) * x[k].radius * (1 + MARGIN);
    }
    unsigned own = result->row = claim_row(m, result);
    long double *entries = m->matrix[own], variance = rest * rest * (1 + MARGIN);
    /* An operand that the op lacks has a slope of 0. */
    long double a = x[0].slope, b = x[1].slope, c = x[2].slope;
    const long double *of_a = m->matrix[x[0].row], *of_b = m->matrix[x[1].row];
    for (unsigned j = 0; j < m->row_count; j++) {
        if (j == own || m->last_use[j] == 0)
            continue;
        long double entry = a * of_a[j] + b * of_b[j];
        entries[j] = m->matrix[j][own] = arity < 3 ? entry : entry + c * m->matrix[x[2].row][j];
    }
    for (unsigned k = 0; k < arity; k++) {
        unsigned row = x[k].row;
        if (row != NO_ROW)
            m->matrix[row][own] = entries[row] +=
                x[k].slope * m->matrix[row][row] * (m->inflation - 1);
    }
    for (unsigned k = 0; k < arity; k++)
        variance += x[k].slope * (entries[x[k].row] + x[k].slope * m->matrix[x[k].row][x[k].row] *
                                                          m->inflation * 0x1p-42L);
    m->inflation *= 1 + 0x1p-48L;
    if (variance < 4 * reach * reach) {
        entries[own] = variance;
        long double narrowed = sqrtl((long double)m->op_count * variance) * (1 + MARGIN);
        return MIN(narrowed, reach);
    }
    for (unsigned j = 0; j < m->row_count; j++)
        entries[j] = m->matrix[j][own] = 0;
    entries[own] = reach * reach * (1 + MARGIN);
    return reach;
}

/* False for what intervals know to be exact or never negative: x - x, x / x, x * 0 and x * x. */
static bool suits_middles(enum op op, const struct number *const *operands, const struct operand *x)
{
    bool is_one_value = op_info(op)->arity > 1 && operands[0] == operands[1];
    if (op == OP_MUL || op == OP_FMA || op == OP_DIV)
        for (int k = 0; k < 2; k++)
            if ((x[k].radius == 0 || (is_one_value && op == OP_MUL)) &&
                fabsl(x[k].value) <= x[k].radius)
                return false;
    return !is_one_value || (op != OP_SUB && op != OP_DIV);
}

static bool has_rule(enum op op)
{
    return op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_DIV || op == OP_FMA ||
           op == OP_NEG || op == OP_ABS || derivatives[op][0];
}

bool midpoint_op(struct midpoints *m, struct number *result, enum op op,
                 const struct number *const *operands)
{
    if (!has_rule(op))
        return false;
    unsigned arity = MIN(op_info(op)->arity, 3U);
    static const struct operand lacking = {.row = NO_ROW};
    struct operand x[3];
    for (unsigned k = arity; k < 3; k++)
        x[k] = lacking;
    bool is_inexact = false;
    for (unsigned k = 0; k < arity; k++) {
        const struct number *number = operands[k];
        if (number->known != KNOWN_INTERVAL ||
            (!number->has_middle && !adopt(m, (struct number *)number)))
            return false;
        const struct number_extras *extras = number->extras;
        x[k] = (struct operand){
            &extras->middle, extras->value, extras->radius, row_of(m, number), 0, 0};
        is_inexact |= extras->radius > 0 && !number->has_rational;
    }
    if (!is_inexact || !suits_middles(op, operands, x) || !find_derivatives(m, op, x))
        return false;

    struct number_extras *extras = number_extras(result);
    struct interval *middle = &extras->middle;
    interval_prepare(middle, m->scratch->precision_bits);
    if (!enclose_op(m->scratch, middle, op,
                    (const struct interval *[]){x[0].middle, x[1].middle, x[2].middle}) ||
        !is_moderate(lower(middle)) || !is_moderate(upper(middle)))
        return false;
    extras->value = mpfr_get_d(lower(middle), MPFR_RNDN);

    /* At points, a rule gives a point or two neighbouring numbers. By the mean value theorem, the
     * op moves from there by each operand's error times some value of that derivative. */
    long double rest = LEAST_ERROR + (middle->is_point ? 0 : fabs(extras->value) * m->rounding);
    long double reach = 0, slopes = 0;
    m->largest = MAX(m->largest, fabs(extras->value));
    for (unsigned k = 0; k < arity; k++) {
        rest += (x[k].spread + fabsl(x[k].slope) * MARGIN) * x[k].radius * (1 + MARGIN);
        reach += fabsl(x[k].slope) * x[k].radius;
        slopes += fabsl(x[k].slope);
        m->largest = MAX(m->largest, fabsl(x[k].value));
    }
    reach = (reach + rest) * (1 + MARGIN);
    m->is_exhausted |= reach > m->largest * 0x1p-10;
    if (reach > m->largest * 0x1p-10 || !(slopes < MOST_SLOPE))
        return false;

    middle->is_point = true;
    middle->ends[LOWER].open = false;
    result->known = KNOWN_INTERVAL;
    result->is_final = result->has_rational = result->has_logarithm = false;
    result->has_middle = result->is_pending = true;
    extras->radius = follow_covariance(m, result, x, arity, rest, reach);
    return true;
}

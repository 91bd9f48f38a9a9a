#include "core/eval/symbolic/polynomial.h"

#include <stdlib.h>

enum {
    MOST_TERMS = 12,
    MOST_COEFFICIENT_BITS = 2400, /* the square of any double fits */
    /* In terms that are made, at about 0.1 us each. Most steps take under 50. */
    MOST_STEP_WORK = 800,
    MOST_WORK = 1 << 15,
    MOST_FACTORED_PRIME = 31,
};

struct algebra {
    GPtrArray *polynomials;
    GPtrArray *atoms;    /* by number; 0 is none */
    GHashTable *numbers; /* of the atoms */
    size_t work, work_limit;
    mpq_t one;
};

static const struct monomial unit;

static int compare_monomials(const struct monomial *a, const struct monomial *b)
{
    for (size_t i = 0; i < MOST_DEGREE && (a->atoms[i] || b->atoms[i]); i++)
        if (a->atoms[i] != b->atoms[i])
            return a->atoms[i] > b->atoms[i] ? 1 : -1;
    return 0;
}

static size_t degree_of(const struct monomial *m)
{
    size_t degree = 0;
    while (degree < MOST_DEGREE && m->atoms[degree])
        degree++;
    return degree;
}

/* Takes one factor out of m, if it has this atom. */
static bool remove_atom(struct monomial *m, uint32_t atom)
{
    for (size_t i = 0; i < MOST_DEGREE && m->atoms[i] >= atom; i++) {
        if (m->atoms[i] == atom) {
            memmove(&m->atoms[i], &m->atoms[i + 1], (MOST_DEGREE - 1 - i) * sizeof atom);
            m->atoms[MOST_DEGREE - 1] = 0;
            return true;
        }
    }
    return false;
}

/* The greatest atom of m whose kind is from first to last, or 0. */
static uint32_t find_atom(const struct algebra *algebra, const struct monomial *m,
                          enum atom_kind first, enum atom_kind last)
{
    for (size_t i = 0; i < MOST_DEGREE && m->atoms[i]; i++) {
        enum atom_kind kind = algebra_atom(algebra, m->atoms[i])->kind;
        if (kind >= first && kind <= last)
            return m->atoms[i];
    }
    return 0;
}

static guint hash_atom(const void *key)
{
    const struct atom *atom = key;
    guint hash = atom->name * 8 + atom->kind;
    for (size_t i = 0; atom->operand && i < atom->operand->count; i++) {
        const struct term *term = &atom->operand->terms[i];
        hash = hash * 31 + term->monomial.atoms[0];
        hash = hash * 31 + (guint)mpz_get_ui(mpq_numref(term->coefficient));
    }
    return hash;
}

static gboolean are_equal_atoms(const void *first, const void *second)
{
    const struct atom *a = first, *b = second;
    if (a->kind != b->kind || a->name != b->name || !a->operand)
        return a->kind == b->kind && a->name == b->name;
    bool is_equal = a->operand->count == b->operand->count;
    for (size_t i = 0; is_equal && i < a->operand->count; i++) {
        const struct term *left = &a->operand->terms[i], *right = &b->operand->terms[i];
        is_equal = compare_monomials(&left->monomial, &right->monomial) == 0 &&
                   mpq_equal(left->coefficient, right->coefficient);
    }
    return is_equal;
}

static void destroy_polynomial(void *polynomial)
{
    struct polynomial *p = polynomial;
    for (size_t i = 0; i < p->count; i++)
        mpq_clear(p->terms[i].coefficient);
    g_free(p);
}

struct algebra *algebra_create(void)
{
    struct algebra *algebra = g_new0(struct algebra, 1);
    algebra->polynomials = g_ptr_array_new_with_free_func(destroy_polynomial);
    algebra->atoms = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(algebra->atoms, NULL);
    algebra->numbers = g_hash_table_new(hash_atom, are_equal_atoms);
    mpq_init(algebra->one);
    mpq_set_ui(algebra->one, 1, 1);
    return algebra;
}

void algebra_destroy(struct algebra *algebra)
{
    if (!algebra)
        return;
    g_hash_table_unref(algebra->numbers);
    g_ptr_array_unref(algebra->atoms);
    g_ptr_array_unref(algebra->polynomials);
    mpq_clear(algebra->one);
    g_free(algebra);
}

void algebra_start_step(struct algebra *algebra)
{
    algebra->work_limit = MIN(algebra->work + MOST_STEP_WORK, MOST_WORK);
}

const struct atom *algebra_atom(const struct algebra *algebra, uint32_t number)
{
    return algebra->atoms->pdata[number];
}

/* Arithmetic. */

/* A polynomial with no terms yet, and room for this many. */
static struct polynomial *allocate(struct algebra *algebra, size_t room)
{
    if (algebra->work > algebra->work_limit)
        return NULL;
    algebra->work += room + 1;
    struct polynomial *p = g_malloc(sizeof *p + room * sizeof *p->terms);
    p->count = 0;
    g_ptr_array_add(algebra->polynomials, p);
    return p;
}

/* Appends the term op(a, b) m, unless that is 0. False if p is then too large. */
static bool append(struct polynomial *p, void (*op)(mpq_ptr, mpq_srcptr, mpq_srcptr), mpq_srcptr a,
                   mpq_srcptr b, const struct monomial *m)
{
    struct term *term = &p->terms[p->count];
    mpq_init(term->coefficient);
    op(term->coefficient, a, b);
    term->monomial = *m;
    size_t bits = mpz_sizeinbase(mpq_numref(term->coefficient), 2) +
                  mpz_sizeinbase(mpq_denref(term->coefficient), 2);
    if (mpq_sgn(term->coefficient) == 0)
        mpq_clear(term->coefficient);
    else
        p->count++;
    return bits <= MOST_COEFFICIENT_BITS && p->count <= MOST_TERMS;
}

static const struct polynomial *of_term(struct algebra *algebra, mpq_srcptr coefficient,
                                        const struct monomial *m)
{
    struct polynomial *p = allocate(algebra, 1);
    return p && append(p, mpq_mul, coefficient, algebra->one, m) ? p : NULL;
}

const struct polynomial *polynomial_of_double(struct algebra *algebra, double value)
{
    mpq_t exact;
    mpq_init(exact);
    mpq_set_d(exact, value);
    const struct polynomial *p = of_term(algebra, exact, &unit);
    mpq_clear(exact);
    return p;
}

static const struct polynomial *of_number(struct algebra *algebra, uint32_t atom)
{
    return of_term(algebra, algebra->one, &(struct monomial){{atom}});
}

static const struct polynomial *of_atom(struct algebra *algebra, struct atom atom)
{
    if (atom.kind != ATOM_GIVEN && !atom.operand)
        return NULL;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(algebra->numbers, &atom));
    if (number == 0) {
        number = algebra->atoms->len;
        g_ptr_array_add(algebra->atoms, g_memdup2(&atom, sizeof atom));
        g_hash_table_insert(algebra->numbers, algebra->atoms->pdata[number],
                            GUINT_TO_POINTER(number));
    }
    return of_number(algebra, number);
}

const struct polynomial *polynomial_of_given(struct algebra *algebra, uint32_t name,
                                             bool may_be_assumed_positive)
{
    return of_atom(algebra, (struct atom){.kind = ATOM_GIVEN,
                                          .name = name,
                                          .may_be_assumed_positive = may_be_assumed_positive});
}

static bool is_constant(const struct polynomial *p)
{
    return p->count == 0 || p->terms[0].monomial.atoms[0] == 0;
}

bool polynomial_is_integer(const struct polynomial *p, long *value)
{
    *value = 0;
    if (!p || p->count == 0 || !is_constant(p))
        return p && p->count == 0;
    mpq_srcptr constant = p->terms[0].coefficient;
    *value = mpz_get_si(mpq_numref(constant));
    return mpz_cmp_ui(mpq_denref(constant), 1) == 0 && mpz_fits_sshort_p(mpq_numref(constant));
}

const struct polynomial *polynomial_add(struct algebra *algebra, const struct polynomial *a,
                                        const struct polynomial *b)
{
    if (!a || !b || a->count == 0 || b->count == 0)
        return !a || !b ? NULL : a->count == 0 ? b : a;
    struct polynomial *sum = allocate(algebra, a->count + b->count);
    bool fits = sum != NULL;
    for (size_t i = 0, j = 0; fits && (i < a->count || j < b->count);) {
        int order = i == a->count ? -1
                    : j == b->count
                        ? 1
                        : compare_monomials(&a->terms[i].monomial, &b->terms[j].monomial);
        const struct term *term = order >= 0 ? &a->terms[i++] : &b->terms[j++];
        fits = order == 0 ? append(sum, mpq_add, term->coefficient, b->terms[j++].coefficient,
                                   &term->monomial)
                          : append(sum, mpq_mul, term->coefficient, algebra->one, &term->monomial);
    }
    return fits ? sum : NULL;
}

/* op(c, factor) for each coefficient c. */
static const struct polynomial *scale(struct algebra *algebra, const struct polynomial *p,
                                      void (*op)(mpq_ptr, mpq_srcptr, mpq_srcptr),
                                      mpq_srcptr factor)
{
    struct polynomial *result = p ? allocate(algebra, p->count) : NULL;
    for (size_t i = 0; result && i < p->count; i++)
        if (!append(result, op, p->terms[i].coefficient, factor, &p->terms[i].monomial))
            return NULL;
    return result;
}

static const struct polynomial *times(struct algebra *algebra, const struct polynomial *p,
                                      double factor)
{
    const struct polynomial *constant = polynomial_of_double(algebra, factor);
    return constant ? scale(algebra, p, mpq_mul, constant->terms[0].coefficient) : NULL;
}

const struct polynomial *polynomial_negate(struct algebra *algebra, const struct polynomial *p)
{
    return times(algebra, p, -1);
}

static const struct polynomial *subtract(struct algebra *algebra, const struct polynomial *a,
                                         const struct polynomial *b)
{
    return polynomial_add(algebra, a, polynomial_negate(algebra, b));
}

/* The product of two exponentials, or of two sines or cosines, as a sum:
 *   2 cos a cos b = cos(a - b) + cos(a + b)     2 sin a cos b = sin(a - b) + sin(a + b)
 *   2 sin a sin b = cos(a - b) - cos(a + b) */
static const struct polynomial *combine(struct algebra *algebra, const struct atom *a,
                                        const struct atom *b)
{
    if (a->kind == ATOM_COS && b->kind == ATOM_SIN)
        return combine(algebra, b, a);
    const struct polynomial *sum = polynomial_add(algebra, a->operand, b->operand);
    if (a->kind == ATOM_EXP)
        return polynomial_function(algebra, OP_EXP, sum);
    enum op op = a->kind == b->kind ? OP_COS : OP_SIN;
    const struct polynomial *of_sum = polynomial_function(algebra, op, sum);
    const struct polynomial *of_difference =
        polynomial_function(algebra, op, subtract(algebra, a->operand, b->operand));
    return times(algebra,
                 (b->kind == ATOM_SIN ? subtract : polynomial_add)(algebra, of_difference, of_sum),
                 0.5);
}

static const struct polynomial *multiply_terms(struct algebra *algebra, struct term a,
                                               struct term b)
{
    static const enum atom_kind combining[][2] = {{ATOM_EXP, ATOM_EXP}, {ATOM_SIN, ATOM_COS}};
    for (size_t k = 0; k < G_N_ELEMENTS(combining); k++) {
        uint32_t left = find_atom(algebra, &a.monomial, combining[k][0], combining[k][1]);
        uint32_t right = find_atom(algebra, &b.monomial, combining[k][0], combining[k][1]);
        if (left && right) {
            remove_atom(&a.monomial, left);
            remove_atom(&b.monomial, right);
            const struct polynomial *rest = multiply_terms(algebra, a, b);
            return polynomial_multiply(
                algebra, rest,
                combine(algebra, algebra_atom(algebra, left), algebra_atom(algebra, right)));
        }
    }
    size_t a_degree = degree_of(&a.monomial), b_degree = degree_of(&b.monomial);
    if (a_degree + b_degree > MOST_DEGREE)
        return NULL;
    struct monomial m = unit;
    for (size_t i = 0, j = 0, k = 0; k < a_degree + b_degree; k++) {
        bool is_from_a =
            j == b_degree || (i < a_degree && a.monomial.atoms[i] > b.monomial.atoms[j]);
        m.atoms[k] = is_from_a ? a.monomial.atoms[i++] : b.monomial.atoms[j++];
    }
    struct polynomial *p = allocate(algebra, 1);
    return p && append(p, mpq_mul, a.coefficient, b.coefficient, &m) ? p : NULL;
}

const struct polynomial *polynomial_multiply(struct algebra *algebra, const struct polynomial *a,
                                             const struct polynomial *b)
{
    if (!a || !b || a->count * b->count > 2 * MOST_TERMS)
        return NULL;
    if (a->count == 1 && is_constant(a))
        return scale(algebra, b, mpq_mul, a->terms[0].coefficient);
    if (b->count == 1 && is_constant(b))
        return scale(algebra, a, mpq_mul, b->terms[0].coefficient);
    const struct polynomial *product = allocate(algebra, 0);
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; product && j < b->count; j++)
            product =
                polynomial_add(algebra, product, multiply_terms(algebra, a->terms[i], b->terms[j]));
    return product;
}

/* Of the exponents of p's terms, the least, negated. One is less than another if their difference
 * starts with a negative coefficient. Times the exponential of this, 1 + e^-x and e^x + 1 are one
 * polynomial. */
static const struct polynomial *shift_of(struct algebra *algebra, const struct polynomial *p)
{
    const struct polynomial *zero = allocate(algebra, 0), *least = NULL;
    if (!p || p->count <= 1)
        return zero;
    for (size_t i = 0; i < p->count; i++) {
        uint32_t atom = find_atom(algebra, &p->terms[i].monomial, ATOM_EXP, ATOM_EXP);
        const struct polynomial *exponent = atom ? algebra_atom(algebra, atom)->operand : zero;
        const struct polynomial *gap =
            exponent == least ? NULL : subtract(algebra, exponent, least);
        if (!least || (gap && gap->count > 0 && mpq_sgn(gap->terms[0].coefficient) < 0))
            least = exponent;
    }
    return polynomial_negate(algebra, least);
}

/* A product is not 0, so nor is any of its factors. */
static const struct polynomial *reciprocal(struct algebra *algebra, const struct polynomial *p)
{
    if (!p || p->count == 0)
        return NULL;
    const struct term *first = &p->terms[0];
    const struct polynomial *result =
        p->count == 1
            ? of_term(algebra, algebra->one, &unit)
            : of_atom(algebra,
                      (struct atom){.kind = ATOM_RECIPROCAL,
                                    .operand = scale(algebra, p, mpq_div, first->coefficient)});
    for (size_t i = 0; p->count == 1 && i < degree_of(&first->monomial); i++) {
        const struct atom *atom = algebra_atom(algebra, first->monomial.atoms[i]);
        const struct polynomial *factor = atom->operand;
        if (atom->kind == ATOM_EXP)
            factor = polynomial_function(algebra, OP_EXP, polynomial_negate(algebra, factor));
        else if (atom->kind != ATOM_RECIPROCAL)
            factor = of_atom(
                algebra, (struct atom){.kind = ATOM_RECIPROCAL,
                                       .operand = of_number(algebra, first->monomial.atoms[i])});
        result = polynomial_multiply(algebra, result, factor);
    }
    return scale(algebra, result, mpq_div, first->coefficient);
}

const struct polynomial *polynomial_power(struct algebra *algebra, const struct polynomial *p,
                                          long exponent)
{
    if (exponent < 0) {
        const struct polynomial *shift = shift_of(algebra, p);
        const struct polynomial *factor = polynomial_function(algebra, OP_EXP, shift);
        p = reciprocal(algebra, polynomial_multiply(algebra, p, factor));
        return polynomial_power(algebra, polynomial_multiply(algebra, p, factor), -exponent);
    }
    if (!p || exponent <= 1)
        return !p || exponent == 1 ? p : of_term(algebra, algebra->one, &unit);
    const struct polynomial *half = polynomial_power(algebra, p, exponent / 2);
    const struct polynomial *square = polynomial_multiply(algebra, half, half);
    return exponent % 2 ? polynomial_multiply(algebra, square, p) : square;
}

/* The q for which p = q divisor, or NULL if long division finds none. Whatever terms it tries, it
 * succeeds only once their products with the divisor have used up p. */
static const struct polynomial *divide_exactly(struct algebra *algebra, const struct polynomial *p,
                                               const struct polynomial *divisor)
{
    const struct term *lead = &divisor->terms[0];
    const struct polynomial *quotient = allocate(algebra, 0);
    for (size_t step = 0; p && p->count > 0; step++) {
        struct monomial m = p->terms[0].monomial;
        for (size_t i = 0; i < degree_of(&lead->monomial); i++)
            if (step == MOST_TERMS || !remove_atom(&m, lead->monomial.atoms[i]))
                return NULL;
        const struct polynomial *term = scale(
            algebra, of_term(algebra, p->terms[0].coefficient, &m), mpq_div, lead->coefficient);
        quotient = polynomial_add(algebra, quotient, term);
        p = subtract(algebra, p, polynomial_multiply(algebra, term, divisor));
    }
    return p ? quotient : NULL;
}

static long power_of_atom(struct monomial *m, uint32_t atom)
{
    long power = 0;
    while (remove_atom(m, atom))
        power++;
    return power;
}

/* With r = 1 / d, the sum of the terms c r^j is r^k times the sum of the terms c d^(k - j). */
const struct polynomial *polynomial_reduce(struct algebra *algebra, const struct polynomial *p)
{
    uint32_t r = 0;
    long k = 0;
    for (size_t i = 0; p && i < p->count; i++)
        r = MAX(r, find_atom(algebra, &p->terms[i].monomial, ATOM_RECIPROCAL, ATOM_RECIPROCAL));
    if (r == 0)
        return p;
    for (size_t i = 0; i < p->count; i++) {
        struct monomial m = p->terms[i].monomial;
        long j = power_of_atom(&m, r);
        k = MAX(k, j);
    }
    const struct polynomial *d = algebra_atom(algebra, r)->operand;
    const struct polynomial *numerator = allocate(algebra, 0);
    for (size_t i = 0; numerator && i < p->count; i++) {
        struct monomial m = p->terms[i].monomial;
        const struct polynomial *factor = polynomial_power(algebra, d, k - power_of_atom(&m, r));
        const struct polynomial *rest = of_term(algebra, p->terms[i].coefficient, &m);
        numerator = polynomial_add(algebra, numerator, polynomial_multiply(algebra, rest, factor));
    }
    numerator = polynomial_reduce(algebra, numerator);
    for (const struct polynomial *quotient;
         k > 0 && (quotient = divide_exactly(algebra, numerator, d)); k--)
        numerator = quotient;
    return polynomial_multiply(algebra, numerator,
                               polynomial_power(algebra, of_number(algebra, r), k));
}

/* Functions. */

/* exp(c log q + rest) is q^n exp((c - n) log q + rest). With n = floor(c), a root has one form. */
static const struct polynomial *exponential(struct algebra *algebra, const struct polynomial *p)
{
    const struct polynomial *factor = of_term(algebra, algebra->one, &unit), *rest = p;
    mpz_t whole;
    mpz_init(whole);
    for (size_t i = 0; i < p->count; i++) {
        const struct term *term = &p->terms[i];
        uint32_t log = find_atom(algebra, &term->monomial, ATOM_LOG, ATOM_LOG);
        mpz_fdiv_q(whole, mpq_numref(term->coefficient), mpq_denref(term->coefficient));
        if (!log || degree_of(&term->monomial) > 1 || !mpz_sgn(whole) || !mpz_fits_sshort_p(whole))
            continue;
        long n = mpz_get_si(whole);
        factor = polynomial_multiply(
            algebra, factor, polynomial_power(algebra, algebra_atom(algebra, log)->operand, n));
        rest = polynomial_add(algebra, rest, times(algebra, of_number(algebra, log), (double)-n));
    }
    mpz_clear(whole);
    if (rest && rest->count == 0)
        return factor;
    return polynomial_multiply(algebra, factor,
                               of_atom(algebra, (struct atom){.kind = ATOM_EXP, .operand = rest}));
}

static const struct polynomial *log_atom(struct algebra *algebra, const struct polynomial *p)
{
    return of_atom(algebra, (struct atom){.kind = ATOM_LOG, .operand = p});
}

/* log |n|, as a sum over its small prime factors and what is left. */
static const struct polynomial *log_of_integer(struct algebra *algebra, mpz_srcptr n)
{
    const struct polynomial *sum = allocate(algebra, 0);
    mpq_t rest;
    mpq_init(rest);
    mpz_ptr left = mpq_numref(rest);
    mpz_abs(left, n);
    for (unsigned prime = 2; prime <= MOST_FACTORED_PRIME; prime++) {
        unsigned power = 0;
        for (; mpz_divisible_ui_p(left, prime); power++)
            mpz_divexact_ui(left, left, prime);
        if (power > 0)
            sum = polynomial_add(
                algebra, sum,
                times(algebra, log_atom(algebra, polynomial_of_double(algebra, prime)), power));
    }
    if (mpz_cmp_ui(left, 1) > 0)
        sum = polynomial_add(algebra, sum, log_atom(algebra, of_term(algebra, rest, &unit)));
    mpq_clear(rest);
    return sum;
}

/* Whether p cannot be negative, as each of its terms is a square times what is positive. */
static bool is_never_negative(const struct algebra *algebra, const struct polynomial *p)
{
    for (size_t i = 0; i < p->count; i++) {
        struct monomial m = p->terms[i].monomial;
        if (mpq_sgn(p->terms[i].coefficient) < 0)
            return false;
        for (uint32_t atom; (atom = m.atoms[0]) != 0;)
            if (power_of_atom(&m, atom) % 2 && algebra_atom(algebra, atom)->kind != ATOM_EXP)
                return false;
    }
    return true;
}

/* The logarithm of an atom that is positive, or is hereby assumed to be; otherwise NULL. */
static const struct polynomial *log_of_factor(struct algebra *algebra, uint32_t number)
{
    struct atom *atom = algebra->atoms->pdata[number];
    const struct polynomial *operand = atom->operand;
    if (atom->kind == ATOM_EXP)
        return operand;
    if (atom->may_be_assumed_positive) {
        atom->is_assumed_positive = true;
        return log_atom(algebra, of_number(algebra, number));
    }
    if (atom->kind != ATOM_RECIPROCAL)
        return NULL;
    /* A divisor is not 0. One of a single term is an atom: see reciprocal. */
    return polynomial_negate(
        algebra, operand->count == 1 ? log_of_factor(algebra, operand->terms[0].monomial.atoms[0])
                 : is_never_negative(algebra, operand)
                     ? polynomial_function(algebra, OP_LOG, operand)
                     : NULL);
}

/* p / atom, or NULL unless each term has that factor. The order of the terms stays the same. */
static const struct polynomial *without_factor(struct algebra *algebra, const struct polynomial *p,
                                               uint32_t atom)
{
    struct polynomial *result = allocate(algebra, p->count);
    for (size_t i = 0; result && i < p->count; i++) {
        struct monomial m = p->terms[i].monomial;
        if (!remove_atom(&m, atom) ||
            !append(result, mpq_mul, p->terms[i].coefficient, algebra->one, &m))
            return NULL;
    }
    return result;
}

/* log(f q) is log f + log q if f is positive, since q is then positive too. */
static const struct polynomial *logarithm(struct algebra *algebra, const struct polynomial *p)
{
    if (!p || p->count == 0)
        return NULL;
    const struct term *first = &p->terms[0];
    const struct polynomial *sum = log_of_integer(algebra, mpq_numref(first->coefficient));
    sum = subtract(algebra, sum, log_of_integer(algebra, mpq_denref(first->coefficient)));
    const struct polynomial *rest = scale(algebra, p, mpq_div, first->coefficient);
    if (mpq_sgn(first->coefficient) < 0)
        rest = polynomial_negate(algebra, rest);
    for (size_t i = 0; rest && i < degree_of(&first->monomial); i++) {
        uint32_t atom = first->monomial.atoms[i];
        const struct polynomial *others = without_factor(algebra, rest, atom);
        /* A given value that is the whole operand needs no assumption. */
        bool is_whole = p->count == 1 && degree_of(&first->monomial) == 1 &&
                        algebra_atom(algebra, atom)->kind == ATOM_GIVEN;
        const struct polynomial *log = others && !is_whole ? log_of_factor(algebra, atom) : NULL;
        if (log) {
            sum = polynomial_add(algebra, sum, log);
            rest = others;
        }
    }
    if (rest && is_constant(rest))
        return mpq_sgn(rest->terms[0].coefficient) > 0 ? sum : NULL;
    return polynomial_add(algebra, sum, log_atom(algebra, rest));
}

const struct polynomial *polynomial_function(struct algebra *algebra, enum op op,
                                             const struct polynomial *p)
{
    p = polynomial_reduce(algebra, p);
    if (!p)
        return NULL;
    if (op == OP_EXP)
        return exponential(algebra, p);
    if (op == OP_LOG) {
        const struct polynomial *shift = shift_of(algebra, p);
        p = polynomial_multiply(algebra, p, polynomial_function(algebra, OP_EXP, shift));
        return subtract(algebra, logarithm(algebra, p), shift);
    }
    if (p->count == 0)
        return polynomial_of_double(algebra, op == OP_COS);
    /* Of p and -p, an atom takes the one whose first coefficient is positive. */
    bool is_negated = mpq_sgn(p->terms[0].coefficient) < 0;
    struct atom atom = {
        .kind = op == OP_SIN   ? ATOM_SIN
                : op == OP_COS ? ATOM_COS
                               : ATOM_ODD,
        .name = op,
        .operand = is_negated ? polynomial_negate(algebra, p) : p,
    };
    const struct polynomial *value = of_atom(algebra, atom);
    return is_negated && op != OP_COS ? polynomial_negate(algebra, value) : value;
}

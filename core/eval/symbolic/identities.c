/* Each float node gets a polynomial, which is its exact value wherever the node's guard holds. The
 * guard says that the given values under the node are finite, and that each op on the way is within
 * the domain of its definition. Every step is then a finite real number, and algebra applies. */
#include "core/eval/symbolic/identities.h"

#include "core/eval/symbolic/polynomial.h"
#include "core/ir/builder.h"
#include "core/ir/formula.h"
#include "core/ir/rewrite.h"

enum {
    MOST_SIMPLE_TERMS = 6
};

/* An op in terms of others, as formula.h writes them. Wherever x and y are finite and the domain
 * holds, the value is the op's and each of its steps is within its own domain. */
struct definition {
    enum op op;
    const char *value;  /* NULL for an op that polynomial.h has */
    const char *domain; /* NULL for all finite operands; r is the op's result */
    enum op inner;      /* if not OP_INPUT, this defines op(inner(x)) or op(inner(x, y)) */
    bool needs_positive_x;
};

static const char *const names[] = {"x", "y", "r", "pi", NULL};

enum {
    NAME_X,
    NAME_Y,
    NAME_R,
    NAME_PI,
    NAME_COUNT,
};

#define POSITIVE .domain = "x > 0", .needs_positive_x = true
/* Each is the double just below the true number. */
#define PI "3.141592653589793"
#define HALF_PI "1.5707963267948966"

/* The first that fits a node counts. A function undoes its inverse wherever that is finite, and is
 * undone by it on the inverse's range. */
static const struct definition definitions[] = {
    {OP_ASIN, "x", "abs(x) <= " HALF_PI, .inner = OP_SIN},
    {OP_ACOS, "x", "x >= 0 and x <= " PI, .inner = OP_COS},
    {OP_ATAN, "x", "abs(x) <= " HALF_PI, .inner = OP_TAN},
    {OP_ASINH, "x", .inner = OP_SINH},
    {OP_ACOSH, "x", "x >= 0", .inner = OP_COSH},
    {OP_ATANH, "x", .inner = OP_TANH},
    {OP_ERFINV, "x", .inner = OP_ERF},
    {OP_ERFCINV, "x", .inner = OP_ERFC},
    {OP_SIN, "x", .inner = OP_ASIN},
    {OP_COS, "x", .inner = OP_ACOS},
    {OP_TAN, "x", .inner = OP_ATAN},
    {OP_SINH, "x", .inner = OP_ASINH},
    {OP_COSH, "x", .inner = OP_ACOSH},
    {OP_TANH, "x", .inner = OP_ATANH},
    {OP_ERF, "x", .inner = OP_ERFINV},
    {OP_ERFC, "x", .inner = OP_ERFCINV},
    /* The sides of a right triangle. Over each inverse's range, the root is the positive one. */
    {OP_SIN, "sqrt(1 - x * x)", "abs(x) < 1", .inner = OP_ACOS},
    {OP_COS, "sqrt(1 - x * x)", "abs(x) < 1", .inner = OP_ASIN},
    {OP_SIN, "x / sqrt(1 + x * x)", .inner = OP_ATAN},
    {OP_COS, "1 / sqrt(1 + x * x)", .inner = OP_ATAN},
    {OP_SIN, "x / hypot(x, y)", "abs(x) + abs(y) > 0", .inner = OP_ATAN2},
    {OP_COS, "y / hypot(x, y)", "abs(x) + abs(y) > 0", .inner = OP_ATAN2},
    {OP_TAN, "x / y", "abs(y) > 0", .inner = OP_ATAN2},

    {.op = OP_ADD},
    {.op = OP_SUB},
    {.op = OP_MUL},
    {.op = OP_NEG},
    {.op = OP_FMA},
    {.op = OP_OPAQUE},
    {.op = OP_CONVERT},
    {OP_DIV, .domain = "abs(y) > 0"},
    {.op = OP_EXP},
    {OP_LOG, POSITIVE},
    {.op = OP_SIN},
    {.op = OP_COS},
    {.op = OP_ATAN},
    {.op = OP_ERF},

    {OP_SQRT, "exp(log(x) / 2)", POSITIVE},
    {OP_RSQRT, "exp(log(x) / -2)", POSITIVE},
    {OP_CBRT, "x * exp(log(x * x) / -3)", .domain = "abs(x) > 0"},
    {OP_HYPOT, "sqrt(x * x + y * y)", .domain = "r > 0"},
    {OP_POW, "exp(y * log(x))", POSITIVE},
    {OP_POWN, "exp(y * log(x))", POSITIVE},
    {OP_LDEXP, .value = "x * exp2(y)"},
    {OP_EXP2, .value = "exp(x * log(2))"},
    {OP_EXP10, .value = "exp(x * log(10))"},
    {OP_EXPM1, .value = "exp(x) - 1"},
    {OP_LOG2, "log(x) / log(2)", POSITIVE},
    {OP_LOG10, "log(x) / log(10)", POSITIVE},
    {OP_LOG1P, "log(1 + x)", .domain = "x > -1"},
    {OP_TAN, "sin(x) / cos(x)", .domain = "not isinf(r)"},
    {OP_SINPI, .value = "sin(pi * x)"},
    {OP_COSPI, .value = "cos(pi * x)"},
    {OP_TANPI, "tan(pi * x)", .domain = "not isinf(r)"},
    {OP_SINH, .value = "(exp(x) - exp(-x)) / 2"},
    {OP_COSH, .value = "(exp(x) + exp(-x)) / 2"},
    {OP_TANH, .value = "1 - 2 / (exp(2 * x) + 1)"},
    {OP_ASINH, .value = "log(x + sqrt(x * x + 1))"},
    {OP_ACOSH, "log(x + sqrt(x * x - 1))", .domain = "x > 1"},
    {OP_ATANH, "log((1 + x) / (1 - x)) / 2", .domain = "abs(x) < 1"},
    {OP_ERFC, .value = "1 - erf(x)"},
    {OP_NORMCDF, .value = "(1 + erf(x / sqrt(2))) / 2"},
};

/* Powers whose exponent is a known integer, which hold for a negative base too. */
static const struct definition natural_power = {.op = OP_POW};
static const struct definition negative_power = {OP_POW, .domain = "abs(x) > 0"};
/* The form of a comparison is the difference of its operands. */
static const struct definition comparison = {.op = OP_SUB};

struct fact {
    const struct polynomial *form;       /* NULL if nothing is known */
    const struct definition *definition; /* NULL for a constant or a given value */
    uint32_t sources[3];                 /* the nodes from whose forms it comes */
    unsigned source_count;
    bool is_inexact; /* some step to it has a result that a ball may be unable to hold */
    bool is_replaced, is_guarded, is_needed_positive;
    uint32_t guard; /* on the copy; NO_NODE if it always holds */
};

struct analysis {
    const struct tape *tape;
    struct algebra *algebra;
    struct fact *facts;
    GHashTable *formulas; /* the tapes of those met so far, by the address of their text */
};

static const struct tape *formula_of(const struct analysis *analysis, const char *text)
{
    struct tape *formula = g_hash_table_lookup(analysis->formulas, text);
    if (!formula) {
        formula = formula_parse(text, names, TYPE_F64);
        g_hash_table_insert(analysis->formulas, (char *)text, formula);
    }
    return formula;
}

/* inner is the op of the first operand. */
static const struct definition *definition_of(enum op op, enum op inner)
{
    for (size_t i = 0; i < G_N_ELEMENTS(definitions); i++)
        if (definitions[i].op == op &&
            (definitions[i].inner == OP_INPUT || definitions[i].inner == inner))
            return &definitions[i];
    return NULL;
}

static const struct polynomial *form_by_definition(const struct analysis *analysis,
                                                   const struct definition *definition,
                                                   const struct polynomial *const *x);

static const struct polynomial *form_by_formula(const struct analysis *analysis, const char *text,
                                                const struct polynomial *const *x)
{
    const struct tape *formula = formula_of(analysis, text);
    g_autofree const struct polynomial **forms =
        g_new0(const struct polynomial *, formula->node_count);
    for (uint32_t i = 0; i < formula->node_count; i++) {
        const struct node *node = &formula->nodes[i];
        const struct polynomial *operands[3] = {forms[node->operands[0]], forms[node->operands[1]]};
        if (node->op == OP_CONSTANT)
            forms[i] = polynomial_of_double(analysis->algebra, double_of_bits(node->immediate));
        else if (node->op != OP_INPUT)
            forms[i] = form_by_definition(analysis, definition_of(node->op, OP_INPUT), operands);
        else if (node->immediate == NAME_PI)
            forms[i] = polynomial_of_given(analysis->algebra, NO_NODE, false);
        else
            forms[i] = node->immediate <= NAME_Y ? x[node->immediate] : NULL;
    }
    return forms[formula->outputs[0].node];
}

static const struct polynomial *form_by_definition(const struct analysis *analysis,
                                                   const struct definition *definition,
                                                   const struct polynomial *const *x)
{
    struct algebra *algebra = analysis->algebra;
    long exponent = 0;
    if (definition->value)
        return form_by_formula(analysis, definition->value, x);
    switch (definition->op) {
    case OP_OPAQUE:
    case OP_CONVERT:
        return x[0];
    case OP_NEG:
        return polynomial_negate(algebra, x[0]);
    case OP_ADD:
        return polynomial_add(algebra, x[0], x[1]);
    case OP_SUB:
        return polynomial_add(algebra, x[0], polynomial_negate(algebra, x[1]));
    case OP_MUL:
        return polynomial_multiply(algebra, x[0], x[1]);
    case OP_FMA:
        return polynomial_add(algebra, polynomial_multiply(algebra, x[0], x[1]), x[2]);
    case OP_DIV:
        return polynomial_multiply(algebra, x[0], polynomial_power(algebra, x[1], -1));
    case OP_POW:
        return polynomial_is_integer(x[1], &exponent) ? polynomial_power(algebra, x[0], exponent)
                                                      : NULL;
    default:
        return polynomial_function(algebra, definition->op, x[0]);
    }
}

/* Whether a few sums and products of doubles and of other nodes give it. */
static bool is_simple(const struct algebra *algebra, const struct polynomial *form)
{
    bool is_so = form && form->count <= MOST_SIMPLE_TERMS;
    for (size_t i = 0; is_so && i < form->count; i++) {
        const struct term *term = &form->terms[i];
        mpz_srcptr above = mpq_numref(term->coefficient), below = mpq_denref(term->coefficient);
        size_t bits = mpz_sizeinbase(above, 2);
        is_so = bits - mpz_scan1(above, 0) <= 53 && bits < 1000 && mpz_popcount(below) == 1 &&
                mpz_sizeinbase(below, 2) < 1000;
        for (size_t k = 0; is_so && k < MOST_DEGREE && term->monomial.atoms[k]; k++) {
            const struct atom *atom = algebra_atom(algebra, term->monomial.atoms[k]);
            is_so = atom->kind == ATOM_GIVEN && atom->name != NO_NODE;
        }
    }
    return is_so;
}

static bool is_comparison(const struct node *node)
{
    return op_info(node->op)->signature == SIGNATURE_COMPARISON;
}

/* A step whose result has no more digits than its operands have together. */
static bool is_exact_step(const struct analysis *analysis, const struct node *node,
                          const struct definition *definition)
{
    if (node->op == OP_DIV) {
        const struct node *divisor = &analysis->tape->nodes[node->operands[1]];
        return divisor->op == OP_CONSTANT &&
               fabs(frexp(number_of(divisor->type, divisor->immediate), &(int){0})) == 0.5;
    }
    static const bool is_exact[OP_COUNT] = {
        [OP_ADD] = true, [OP_SUB] = true,    [OP_MUL] = true,     [OP_NEG] = true,
        [OP_FMA] = true, [OP_OPAQUE] = true, [OP_CONVERT] = true,
    };
    return definition == &natural_power || is_exact[definition->op];
}

/* NULL for a node whose value is taken as given. */
static const struct definition *definition_of_node(const struct analysis *analysis,
                                                   const struct node *node)
{
    if (node->operand_count == 0)
        return NULL;
    const struct node *first = &analysis->tape->nodes[node->operands[0]];
    long exponent = 0;
    if (is_comparison(node))
        return type_is_float(first->type) ? &comparison : NULL;
    if ((node->op == OP_POW || node->op == OP_POWN) &&
        polynomial_is_integer(analysis->facts[node->operands[1]].form, &exponent))
        return exponent < 0 ? &negative_power : &natural_power;
    return type_is_float(node->type) && first->type != TYPE_BOOL
               ? definition_of(node->op, first->op)
               : NULL;
}

static void analyse_node(const struct analysis *analysis, uint32_t index)
{
    const struct node *nodes = analysis->tape->nodes, *node = &nodes[index];
    struct fact *fact = &analysis->facts[index];
    const struct definition *definition = definition_of_node(analysis, node);
    algebra_start_step(analysis->algebra);
    if (definition) {
        /* An inner op comes after its operands, so that the guard has its domain too. */
        bool is_pair = definition->inner != OP_INPUT;
        const struct node *taker = is_pair ? &nodes[node->operands[0]] : node;
        fact->source_count = taker->operand_count + is_pair;
        const struct polynomial *operands[3] = {0};
        fact->is_inexact = !is_exact_step(analysis, node, definition);
        for (unsigned k = 0; k < fact->source_count; k++) {
            uint32_t source = k < taker->operand_count ? taker->operands[k] : node->operands[0];
            fact->sources[k] = source;
            operands[k] = analysis->facts[source].form;
            fact->is_inexact |= analysis->facts[source].is_inexact;
        }
        fact->form = polynomial_reduce(analysis->algebra,
                                       form_by_definition(analysis, definition, operands));
    }
    if (fact->form) {
        fact->definition = definition;
        fact->is_replaced = fact->is_inexact && is_simple(analysis->algebra, fact->form);
        fact->is_inexact &= !fact->is_replaced;
        return;
    }
    *fact = (struct fact){.is_needed_positive = fact->is_needed_positive};
    algebra_start_step(analysis->algebra);
    /* A double may not hold a 64-bit integer. */
    double value = node->op == OP_CONSTANT ? number_of(node->type, node->immediate) : NAN;
    if (isfinite(value) && (type_is_float(node->type) || fabs(value) < 0x1p53))
        fact->form = polynomial_of_double(analysis->algebra, value);
    else if (op_has_value(node->op) && node->type != TYPE_BOOL)
        fact->form = polynomial_of_given(analysis->algebra, index, fact->is_needed_positive);
}

/* Returns whether any node is replaced. */
static bool analyse(const struct analysis *analysis)
{
    const struct tape *tape = analysis->tape;
    struct fact *facts = analysis->facts;
    /* Where the tape takes a value's root or logarithm, its other points are seldom of interest. */
    for (uint32_t i = 0; i < tape->node_count; i++) {
        const struct node *node = &tape->nodes[i];
        const struct definition *definition = definition_of(node->op, OP_INPUT);
        const struct node *last = &tape->nodes[node->operands[MAX(node->operand_count, 1) - 1]];
        double exponent = last->op == OP_CONSTANT ? number_of(last->type, last->immediate) : 0.5;
        if (definition && definition->needs_positive_x && exponent != rint(exponent))
            facts[node->operands[0]].is_needed_positive = true;
    }
    for (uint32_t i = 0; i < tape->node_count; i++)
        analyse_node(analysis, i);
    bool has_identity = false;
    for (uint32_t i = tape->node_count; i-- > 0;) {
        has_identity |= facts[i].is_replaced;
        facts[i].is_guarded |= facts[i].is_replaced;
        for (unsigned k = 0; k < facts[i].source_count; k++)
            facts[facts[i].sources[k]].is_guarded |= facts[i].is_guarded;
    }
    return has_identity;
}

/* The copy. */

/* Marks each choice between a polynomial and the node that it replaces. */
static const char identity_file[] = "identity";

static uint32_t both(struct tape *tape, uint32_t a, uint32_t b)
{
    return a == NO_NODE || a == b ? b : b == NO_NODE ? a : binary(tape, OP_AND, a, b);
}

static uint32_t append_formula_node(const struct tape_map *map, const struct node *node)
{
    const uint32_t *inputs = map->context;
    return node->op == OP_INPUT ? inputs[node->immediate] : tape_copy_node(map->copy, node);
}

/* self is the node on the copy. */
static uint32_t append_guard(const struct tape_map *map, uint32_t self)
{
    const struct analysis *analysis = map->context;
    const struct fact *fact = &analysis->facts[map->index];
    struct tape *tape = map->copy;
    if (!fact->definition) {
        uint32_t atom =
            !fact->form || fact->form->count == 0 ? 0 : fact->form->terms[0].monomial.atoms[0];
        if (fact->form && atom == 0)
            return NO_NODE;
        uint32_t value = convert(tape, TYPE_F64, self);
        uint32_t is_nan = unary(tape, OP_ISNAN, value);
        uint32_t is_finite =
            unary(tape, OP_NOT, binary(tape, OP_OR, is_nan, unary(tape, OP_ISINF, value)));
        return atom && algebra_atom(analysis->algebra, atom)->is_assumed_positive
                   ? both(tape, is_finite, with_number(tape, OP_GT, value, 0))
                   : is_finite;
    }
    uint32_t guard = NO_NODE;
    for (unsigned k = 0; k < fact->source_count; k++)
        guard = both(tape, guard, analysis->facts[fact->sources[k]].guard);
    if (!fact->definition->domain)
        return guard;
    uint32_t inputs[NAME_COUNT] = {0};
    inputs[NAME_X] = convert(tape, TYPE_F64, map->moved[fact->sources[0]]);
    inputs[NAME_Y] = convert(tape, TYPE_F64, map->moved[fact->sources[fact->source_count > 1]]);
    inputs[NAME_R] = convert(tape, TYPE_F64, self);
    const struct tape *domain = formula_of(analysis, fact->definition->domain);
    g_autofree uint32_t *moved = tape_map_nodes(tape, domain, append_formula_node, inputs);
    return both(tape, guard, moved[domain->outputs[0].node]);
}

/* An f64, whose zero is +0 since the sum starts from that. */
static uint32_t append_polynomial(const struct tape_map *map, const struct polynomial *form)
{
    const struct analysis *analysis = map->context;
    struct tape *tape = map->copy;
    uint32_t sum = number(tape, TYPE_F64, 0);
    for (size_t i = 0; i < form->count; i++) {
        const uint32_t *atoms = form->terms[i].monomial.atoms;
        uint32_t product = number(tape, TYPE_F64, mpq_get_d(form->terms[i].coefficient));
        for (size_t k = 0; k < MOST_DEGREE && atoms[k]; k++) {
            uint32_t given = map->moved[algebra_atom(analysis->algebra, atoms[k])->name];
            product = binary(tape, OP_MUL, product, convert(tape, TYPE_F64, given));
        }
        sum = binary(tape, OP_ADD, sum, product);
    }
    return sum;
}

/* Algebra says nothing of a zero's sign. A logarithm's is +0, and so is that of a sum whose terms
 * are not zeros themselves. Any other zero is left to the node as it was written. */
static uint32_t append_has_sign(struct tape *tape, const struct node *node, uint32_t value)
{
    if (node->op == OP_LOG || node->op == OP_LOG2 || node->op == OP_LOG10)
        return NO_NODE;
    uint32_t is_nonzero = with_number(tape, OP_NE, value, 0);
    if (node->op != OP_ADD && node->op != OP_SUB && node->op != OP_FMA)
        return is_nonzero;
    return binary(tape, OP_OR, is_nonzero,
                  with_number(tape, OP_NE, node->operands[node->operand_count - 1], 0));
}

static uint32_t append_node(const struct tape_map *map, const struct node *node)
{
    const struct analysis *analysis = map->context;
    struct fact *fact = &analysis->facts[map->index];
    struct tape *tape = map->copy;
    uint32_t written = tape_push(tape, node);
    fact->guard = fact->is_guarded ? append_guard(map, written) : NO_NODE;
    if (!fact->is_replaced)
        return written;
    uint32_t value = append_polynomial(map, fact->form), guard = fact->guard;
    if (is_comparison(node)) {
        value = with_number(tape, node->op, value, 0);
    } else {
        guard = both(tape, guard, append_has_sign(tape, node, value));
        value = convert(tape, node->type, value);
    }
    if (guard == NO_NODE)
        return value;
    uint32_t choice = where(tape, guard, value, written);
    tape->nodes[choice].file = identity_file;
    return choice;
}

bool node_guards_identity(const struct node *node)
{
    return node->op == OP_WHERE && node->file == identity_file;
}

struct tape *tape_apply_identities(const struct tape *tape)
{
    g_autofree struct fact *facts = g_new0(struct fact, tape->node_count);
    g_autoptr(GHashTable) formulas =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tape_destroy);
    struct analysis analysis = {tape, algebra_create(), facts, formulas};
    g_autoptr(Tape) rewritten =
        analyse(&analysis) ? tape_rewrite(tape, append_node, &analysis) : NULL;
    g_autoptr(Tape) shared = rewritten ? tape_share(rewritten) : NULL;
    algebra_destroy(analysis.algebra);
    return tape_prune(shared ? shared : tape);
}

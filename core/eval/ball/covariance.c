/* In one slot, let e be the vector of the registers' errors: each true value less its ball's
 * middle. After n ops, the symmetric matrix H is such that, for every vector w,
 *
 *     (w . e)^2 <= n (w . H w).                                                                 (1)
 *
 * So a register's error is at most the square root of n times its diagonal entry. An op's error is
 * a e_x + b e_y + d, where a and b are its derivatives and |d| has a known bound. The linear part
 * takes H to L H L^T, which keeps (1) and loses nothing. By Cauchy and Schwarz,
 * (u + v)^2 <= (n + 1) (u^2 / n + v^2), so adding the bound's square to the new diagonal entry
 * keeps (1) for n + 1. This is how independent errors add their covariances, but it holds for any
 * errors.
 *
 * Rounding moves the new entry in column j by under 2^-51 s sqrt(H_jj), where
 * s^2 = 2 (a^2 H_xx + b^2 H_yy). As 2 |u v| <= u^2 + v^2, that is made good by adding 2^-51 H_jj to
 * each diagonal entry, and 2^-51 s^2 for each column to the new one. So H is the matrix that is
 * stored, with its diagonal times a factor that grows with each op.
 *
 * A register may have no row, or its ball may be too wide for one. Its radius is then part of d.
 * OP_ANY_WITHIN must never have one, since each reader of it stands for a different error. */

/* As in strip_loops.c. */
#ifndef __clang__
#pragma GCC optimize("no-tree-pre")
#endif

#include "core/eval/ball/covariance.h"

enum {
    LONG_CHAIN = 100,
    MOST_ROWS = 40,
    NO_ROW = MOST_ROWS, /* whose entries stay 0 */
};

/* Within these, no product overflows, and what underflows is far less than the margins. */
#define LEAST_ERROR 0x1p-400
#define MOST_SIZE 0x1p200

/* One entry of the matrix in each slot. The padding spreads them over the cache's sets. */
struct entry {
    _Alignas(64) double at[STRIP_POINTS + 8];
};

/* An op's result to first order. */
struct linear {
    _Alignas(64) double slopes[2][STRIP_POINTS];
    double rest[STRIP_POINTS]; /* the bound on d; UNBOUNDED where there is none */
    uint32_t operands[2];      /* registers */
};

struct covariance {
    const struct strip_loops *loops;
    struct strip *registers;
    uint32_t register_count;
    uint8_t *row_of_register;
    uint32_t register_of_row[MOST_ROWS];
    uint64_t last_use[MOST_ROWS]; /* 0 for a row that is free */
    unsigned row_count;           /* none from here on has been used in this run */
    uint64_t op_count;
    double inflation;

    struct linear linear;
    struct strip middles[2], slopes[2], spare, one;
    struct entry zeros, diagonals[2], row;
    struct entry *entries[MOST_ROWS]; /* the lower triangle; a row is allocated on first use */
};

bool covariance_may_help(const struct tape *tape)
{
    g_autofree uint32_t *depths = g_new0(uint32_t, tape->node_count);
    for (uint32_t i = 0; i < tape->node_count; i++) {
        const struct node *node = &tape->nodes[i];
        for (unsigned k = 0; k < node->operand_count; k++)
            depths[i] = MAX(depths[i], depths[node->operands[k]] + 1);
        if (node->op == OP_STORE)
            depths[node->operands[0]] = depths[i];
        if (node->op == OP_LOOP || depths[i] >= LONG_CHAIN)
            return true;
    }
    return false;
}

struct covariance *covariance_create(const struct strip_loops *loops, struct strip *registers,
                                     uint32_t register_count)
{
    struct covariance *c = g_aligned_alloc0(1, sizeof *c, _Alignof(struct covariance));
    c->loops = loops;
    c->registers = registers;
    c->register_count = register_count;
    c->row_of_register = g_malloc(register_count);
    loops->fill(ball_exact(1), STRIP_POINTS, &c->one);
    return c;
}

void covariance_destroy(struct covariance *c)
{
    if (!c)
        return;
    for (unsigned row = 0; row < MOST_ROWS; row++)
        g_aligned_free(c->entries[row]);
    g_free(c->row_of_register);
    g_aligned_free(c);
}

void covariance_start(struct covariance *c)
{
    memset(c->row_of_register, NO_ROW, c->register_count);
    memset(c->last_use, 0, sizeof c->last_use);
    c->row_count = 0;
    c->op_count = 1;
    c->inflation = 1;
}

/* The matrix. */

static double *entry_of(struct covariance *c, unsigned i, unsigned j)
{
    return i == NO_ROW || j == NO_ROW ? c->zeros.at : c->entries[MAX(i, j)][MIN(i, j)].at;
}

void covariance_note_change(struct covariance *c, uint32_t place)
{
    if (c->row_of_register[place] != NO_ROW)
        c->last_use[c->row_of_register[place]] = 0;
    c->row_of_register[place] = NO_ROW;
}

/* The register's row, which may be taken from the one that has been idle longest. */
static unsigned claim_row(struct covariance *c, uint32_t place)
{
    unsigned row = c->row_of_register[place];
    if (row == NO_ROW) {
        row = 0;
        for (unsigned i = 1; i < MIN(c->row_count + 1, MOST_ROWS); i++)
            row = c->last_use[i] < c->last_use[row] ? i : row;
        if (c->last_use[row] != 0)
            covariance_note_change(c, c->register_of_row[row]);
        if (!c->entries[row])
            c->entries[row] =
                g_aligned_alloc0(row + 1, sizeof(struct entry), _Alignof(struct entry));
        c->row_count = MAX(c->row_count, row + 1);
        c->row_of_register[place] = (uint8_t)row;
        c->register_of_row[row] = place;
    }
    c->last_use[row] = c->op_count;
    return row;
}

PORTABLE bool has_variance(struct ball a)
{
    return ball_is_plain(a) & (a.radius < MOST_SIZE);
}

/* For an error that is taken to have nothing in common with the others. */
PORTABLE double variance_of(struct ball a)
{
    double size = greater(a.radius, LEAST_ERROR);
    return has_variance(a) & (a.radius > 0) ? size * size * OUTWARD : 0.0;
}

/* The diagonal entry of the result, whose radius it narrows. Where first order says less than the
 * ball does, the slopes become 0 and the entry starts afresh from the ball. */
VECTORISED static void find_variances(struct covariance *c, const unsigned *rows,
                                      struct strip *result, size_t count)
{
    struct linear *l = &c->linear;
    const struct strip *x = &c->registers[l->operands[0]], *y = &c->registers[l->operands[1]];
    const double *xx = entry_of(c, rows[0], rows[0]), *yy = entry_of(c, rows[1], rows[1]);
    const double *xy = entry_of(c, rows[0], rows[1]);
    double inflation = c->inflation, xy_inflation = rows[0] == rows[1] ? inflation : 1;
    double x_is_loose = rows[0] == NO_ROW, y_is_loose = rows[1] == NO_ROW;
    double n = (double)c->op_count * OUTWARD;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        double a = l->slopes[0][i], b = l->slopes[1][i];
        double x_radius = a == 0 ? 0.0 : x->radius[i], y_radius = b == 0 ? 0.0 : y->radius[i];
        double rest =
            l->rest[i] + fabs(a) * x_radius * x_is_loose + fabs(b) * y_radius * y_is_loose;
        rest = greater(rest, LEAST_ERROR) * OUTWARD;
        double x_variance = xx[i] * inflation, y_variance = yy[i] * inflation;
        double apart = a * (a * x_variance) + b * (b * y_variance);
        double variance =
            apart * (1 + 0x1p-42) + 2 * a * (b * (xy[i] * xy_inflation)) + rest * rest;
        struct ball ball = strip_get(result, i);
        double afresh = variance_of(ball);
        bool is_linear = (variance < 4 * afresh) & (l->rest[i] < UNBOUNDED) &
                         (fabs(a) + fabs(b) + x_radius + y_radius < MOST_SIZE);
        c->diagonals[0].at[i] = x_variance;
        c->diagonals[1].at[i] = y_variance;
        c->row.at[i] = is_linear ? variance : afresh;
        l->slopes[0][i] = is_linear ? a : 0.0;
        l->slopes[1][i] = is_linear ? b : 0.0;
        result->radius[i] = is_linear ? lesser(sqrt(n * variance), ball.radius) : ball.radius;
    }
}

VECTORISED static void combine_entries(double *to, const struct linear *l, const double *x,
                                       const double *y, size_t count)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        to[i] = l->slopes[0][i] * x[i] + l->slopes[1][i] * y[i];
}

VECTORISED static void store_entries(double *to, const double *from, const bool *is_chosen,
                                     size_t count)
{
    const uint8_t *flags = (const uint8_t *)is_chosen;
    if (!flags) {
        memcpy(to, from, count * sizeof *to);
        return;
    }
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        to[i] = flags[i] ? from[i] : to[i];
}

/* Gives a register the row of c->linear, in the chosen slots or else in all of the first count.
 * result has its balls in those slots. */
static void update(struct covariance *c, uint32_t place, struct strip *result, size_t count,
                   const bool *is_chosen)
{
    c->op_count++;
    unsigned rows[2];
    for (int k = 0; k < 2; k++) {
        rows[k] = c->row_of_register[c->linear.operands[k]];
        if (rows[k] != NO_ROW)
            c->last_use[rows[k]] = c->op_count;
    }
    unsigned own = claim_row(c, place);
    find_variances(c, rows, result, count);
    store_entries(entry_of(c, own, own), c->row.at, is_chosen, count);
    for (unsigned j = 0; j < c->row_count; j++) {
        if (j == own || c->last_use[j] == 0)
            continue;
        combine_entries(is_chosen ? c->row.at : entry_of(c, own, j), &c->linear,
                        j == rows[0] ? c->diagonals[0].at : entry_of(c, rows[0], j),
                        j == rows[1] ? c->diagonals[1].at : entry_of(c, rows[1], j), count);
        if (is_chosen)
            store_entries(entry_of(c, own, j), c->row.at, is_chosen, count);
    }
    c->inflation *= 1 + 0x1p-48;
}

VECTORISED static bool has_any_radius(const struct strip *a, size_t count)
{
    uint64_t found = 0;
#pragma omp simd reduction(| : found)
    for (size_t i = 0; i < count; i++)
        found |= bits_of_double(a->radius[i]);
    return found != 0;
}

/* Gives a register that has no row one that starts afresh in every slot. */
static void start_row(struct covariance *c, uint32_t place)
{
    c->op_count++;
    unsigned own = claim_row(c, place);
    for (unsigned j = 0; j < c->row_count; j++)
        memset(entry_of(c, own, j), 0, sizeof(struct entry));
    for (size_t i = 0; i < STRIP_POINTS; i++)
        entry_of(c, own, own)[i] = variance_of(strip_get(&c->registers[place], i));
}

void covariance_note_copy(struct covariance *c, uint32_t to, uint32_t from, size_t count,
                          const bool *is_chosen)
{
    count = strip_padded(count);
    bool has_row = c->row_of_register[to] != NO_ROW;
    if (c->row_of_register[from] == NO_ROW && (!is_chosen || !has_row)) {
        covariance_note_change(c, to);
        return;
    }
    if (is_chosen && !has_row) {
        c->last_use[c->row_of_register[from]] = c->op_count + 1;
        start_row(c, to);
    }
    struct linear *l = &c->linear;
    l->operands[0] = l->operands[1] = from;
    for (size_t i = 0; i < count; i++)
        l->slopes[0][i] = 1;
    memset(l->slopes[1], 0, count * sizeof(double));
    memset(l->rest, 0, count * sizeof(double));
    memcpy(c->spare.head, c->registers[from].head, count * sizeof(double));
    memcpy(c->spare.radius, c->registers[from].radius, count * sizeof(double));
    update(c, to, &c->spare, count, is_chosen);
}

void covariance_note_swaps(struct covariance *c, const uint8_t *from, const uint8_t *to,
                           size_t count)
{
    for (unsigned i = 0; i < c->row_count; i++) {
        for (unsigned j = 0; j <= i; j++) {
            double *at = entry_of(c, i, j);
            for (size_t k = 0; k < count; k++) {
                double displaced = at[to[k]];
                at[to[k]] = at[from[k]];
                at[from[k]] = displaced;
            }
        }
    }
}

/* The ops. */

static void apply(struct covariance *c, enum op op, const struct strip *a, const struct strip *b,
                  size_t count, struct strip *result)
{
    c->loops->apply((struct rule){.op = op, .type = TYPE_F64, .operand_type = TYPE_F64}, a, b, a,
                    count, result);
}

/* The derivative by one operand is sign times a value within this ball, across all of the operands'
 * balls. That is plain only if the op is smooth there. */
struct derivative {
    const struct strip *ball;
    double sign; /* 0 if there is no such operand */
};

/* False for an op that has none here. The precise programs build the others from these. */
static bool find_derivatives(struct covariance *c, enum op op, const struct strip *x,
                             const struct strip *y, size_t count, struct derivative *by)
{
    struct strip *first = &c->slopes[0], *second = &c->slopes[1], *spare = &c->spare;
    by[0] = (struct derivative){first, 1};
    by[1] = (struct derivative){&c->one, 0};
    switch (op) {
    case OP_ADD:
    case OP_SUB:
        by[0].ball = &c->one;
        by[1].sign = op == OP_ADD ? 1 : -1;
        return true;
    case OP_MUL:
        by[0].ball = y;
        by[1] = (struct derivative){x, 1};
        return true;
    case OP_DIV:
        apply(c, OP_DIV, &c->one, y, count, first);
        apply(c, OP_MUL, x, first, count, spare);
        apply(c, OP_MUL, spare, first, count, second);
        by[1] = (struct derivative){second, -1};
        return true;
    case OP_SQRT:
        apply(c, OP_SQRT, x, x, count, spare);
        apply(c, OP_DIV, &c->one, spare, count, first);
        by[0].sign = 0.5;
        return true;
    case OP_EXP:
    case OP_EXPM1:
        apply(c, OP_EXP, x, x, count, first);
        return true;
    case OP_SIN:
    case OP_COS:
        apply(c, op == OP_SIN ? OP_COS : OP_SIN, x, x, count, first);
        by[0].sign = op == OP_SIN ? 1 : -1;
        return true;
    case OP_ERF:
    case OP_ERFC:
        apply(c, OP_MUL, x, x, count, first);
        apply(c, OP_NEG, first, first, count, spare);
        apply(c, OP_EXP, spare, spare, count, second);
        c->loops->fill(ball_of(M_2_SQRTPI, 0, 0x1p-52), count, spare);
        apply(c, OP_MUL, second, spare, count, first);
        by[0].sign = op == OP_ERF ? 1 : -1;
        return true;
    case OP_LOG:
        apply(c, OP_DIV, &c->one, x, count, first);
        return true;
    case OP_LOG1P:
    case OP_ATAN:
        apply(c, OP_MUL, x, op == OP_ATAN ? x : &c->one, count, second);
        apply(c, OP_ADD, second, &c->one, count, spare);
        apply(c, OP_DIV, &c->one, spare, count, first);
        return true;
    default:
        return false;
    }
}

/* result encloses the op at its operands' middles. By the mean value theorem, the op moves from
 * there by each operand's error times some value of that derivative. Returns whether a slot was
 * left with no bound. So is one that may be an exact zero, which the op's own rule knows better. */
VECTORISED static bool widen_by_derivatives(struct linear *l, const struct strip *x,
                                            const struct strip *y, const struct derivative *by,
                                            struct strip *result, size_t count)
{
    const struct strip *first = by[0].ball, *second = by[1].ball;
    double first_sign = by[0].sign, second_sign = by[1].sign;
    uint64_t unbounded = 0;
#pragma omp simd reduction(+ : unbounded)
    for (size_t i = 0; i < count; i++) {
        struct ball a = strip_get(first, i), b = strip_get(second, i),
                    middle = strip_get(result, i);
        /* Half of a tiny radius would underflow, so the sign goes with the derivative. */
        double x_slope = a.head * first_sign, y_slope = b.head * second_sign;
        double x_radius = x->radius[i], y_radius = y->radius[i];
        double underflow = x_radius + y_radius > 0 ? UNDERFLOW_RADIUS : 0.0;
        double rest = (middle.radius + ball_spread(a) * fabs(first_sign) * x_radius +
                       ball_spread(b) * y_radius) *
                          OUTWARD +
                      underflow;
        double radius = (rest + fabs(x_slope) * x_radius + fabs(y_slope) * y_radius) * OUTWARD;
        double sizes = fabs(x->head[i]) + fabs(y->head[i]) + fabs(middle.head) + radius;
        double clearance = middle.head != 0 ? 1.0 : radius - 2 * underflow;
        double bound = sizes < UNBOUNDED ? (clearance >= 0 ? rest : UNBOUNDED) : UNBOUNDED;
        l->slopes[0][i] = x_slope;
        l->slopes[1][i] = y_slope;
        l->rest[i] = bound;
        result->radius[i] = radius;
        unbounded += bound == UNBOUNDED ? 1 : 0;
    }
    return unbounded != 0;
}

static const struct strip *middles_of(const struct strip *a, size_t count, struct strip *middles)
{
    memcpy(middles->head, a->head, count * sizeof *a->head);
    memcpy(middles->tail, a->tail, count * sizeof *a->tail);
    return middles;
}

static void apply_smooth(struct covariance *c, const struct instruction *step,
                         const struct derivative *by, size_t count)
{
    const struct strip *x = &c->registers[step->operands[0]], *y = &c->registers[step->operands[1]];
    struct strip *result = &c->registers[step->result];
    const struct strip *x_middles = middles_of(x, count, &c->middles[0]);
    const struct strip *y_middles = x == y ? x_middles : middles_of(y, count, &c->middles[1]);
    c->loops->apply(step->rule, x_middles, y_middles, x_middles, count, result);
    if (!widen_by_derivatives(&c->linear, x, y, by, result, count))
        return;
    c->loops->apply(step->rule, x, y, x, count, &c->spare);
    for (size_t i = 0; i < count; i++)
        if (c->linear.rest[i] == UNBOUNDED)
            strip_set(result, i, strip_get(&c->spare, i));
}

/* For an op whose result is one of x and y, or the negative of one: the slopes where it is certain
 * which. The error is then that operand's, if the ball's middle is too. */
VECTORISED static void find_choices(struct linear *l, enum op op, const struct strip *condition,
                                    const struct strip *x, const struct strip *y,
                                    const struct strip *result, size_t count)
{
    bool is_extreme = op == OP_MIN || op == OP_MAX;
    double toward = op == OP_MIN ? -1 : 1;
    double is_where = op == OP_WHERE, needs_order = is_extreme;
    double needs_signs = op == OP_ABS || op == OP_COPYSIGN;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        struct ball a = strip_get(x, i), b = strip_get(y, i), gap = ball_sub(a, b);
        bool takes_y = ((is_where != 0) & (condition->head[i] == 0)) |
                       ((needs_order != 0) & (gap.head * toward < 0));
        struct ball taken = ball_select(takes_y, b, a);
        double sign = times_sign(1.0, times_sign(taken.head, result->head[i]));
        sign = is_where + needs_order != 0 ? 1.0 : sign;
        bool is_certain =
            ((needs_order == 0) | (ball_is_settled(gap) & ball_has_sign(gap))) &
            ((needs_signs == 0) | (ball_has_sign(a) & ball_has_sign(b) & ball_is_plain(b))) &
            ball_is_plain(taken) & (taken.head != 0) & (result->head[i] == sign * taken.head) &
            (result->tail[i] == sign * taken.tail);
        l->slopes[0][i] = takes_y ? 0.0 : sign;
        l->slopes[1][i] = takes_y ? sign : 0.0;
        l->rest[i] = is_certain ? 0.0 : UNBOUNDED;
    }
}

void covariance_apply(struct covariance *c, const struct instruction *step, size_t count)
{
    count = strip_padded(count);
    enum op op = step->rule.op;
    struct linear *l = &c->linear;
    memcpy(l->operands, step->operands + (op == OP_WHERE), sizeof l->operands);
    const struct strip *x = &c->registers[l->operands[0]], *y = &c->registers[l->operands[1]];
    const struct strip *first = &c->registers[step->operands[0]];
    struct strip *result = &c->registers[step->result];
    struct derivative by[2];
    bool is_float = type_is_float(step->rule.type) && type_is_float(step->rule.operand_type);
    if (is_float && find_derivatives(c, op, x, y, count, by)) {
        apply_smooth(c, step, by, count);
    } else {
        c->loops->apply(step->rule, first, &c->registers[step->operands[1]],
                        &c->registers[step->operands[2]], count, result);
        if (!is_float || !(op == OP_WHERE || op == OP_NEG || op == OP_ABS || op == OP_COPYSIGN ||
                           op == OP_MIN || op == OP_MAX)) {
            covariance_note_change(c, step->result);
            return;
        }
        find_choices(l, op, first, x, y, result, count);
    }
    if (has_any_radius(result, count))
        update(c, step->result, result, count, NULL);
    else
        covariance_note_change(c, step->result);
}

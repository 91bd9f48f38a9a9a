/* What a plan is built from: the steps that stand for a node, where an op stands, and shorthand
 * that adds a step there. Private to core/eval/spec. */
#pragma once

#include "core/eval/spec/draft.h"

/* What is known of one node. Sums, products and quotients that may be reordered form a cluster,
 * whose error is bounded as a whole: see range_reorder. */
struct node_range {
    enum type type;
    uint32_t value;
    /* Of its cluster, if it has one. Once that has come through a variable, count is a step, and
     * stands for roundings. */
    uint32_t exact, size, count;
    struct roundings roundings;
    bool is_relaxed;  /* its cluster's roundings are counted in relaxed precision */
    unsigned guarded; /* the freedoms that value already allows for */
};

enum use {
    USE_IN_OP = 1 << 0,
    USE_IN_SUM = 1 << 1, /* which might take it in unrounded */
    USE_IN_STORAGE = 1 << 2,
};

/* Where an op stands, and under which promises. Formulas pass a changed copy to their steps. */
struct site {
    struct draft *draft;
    const struct compiler_freedoms *compiler;
    const struct compiler_freedoms *relaxed; /* for relaxed ops; NULL if the API ignores that */
    enum op blame;
    bool is_exact; /* real numbers, and no promises */
    unsigned uses;
    unsigned freedoms; /* beyond those of the compiler */
};

static inline struct site exactly(struct site site)
{
    site.is_exact = true;
    return site;
}

/* A step that knows how its op is carried out on this type. */
static inline struct step step_of(struct site site, enum action action, enum op op, enum type type)
{
    struct step step = {.action = action, .op = op, .blame = site.blame};
    step.type = step.operand_type = step.format = type;
    if (!type_is_float(type) || site.is_exact)
        return step;
    struct op_freedoms of_op = freedoms_of_op(site.compiler, op, type);
    step.format = of_op.format;
    step.limit = of_op.limit;
    step.freedoms = of_op.freedoms | site.freedoms;
    return step;
}

static inline struct node_range add(struct site site, struct step step, uint32_t a, uint32_t b,
                                    uint32_t c)
{
    step.operands[0] = a;
    step.operands[1] = b;
    step.operands[2] = c;
    return (struct node_range){
        .type = step.type, .value = draft_add(site.draft, step), .guarded = step.freedoms};
}

static inline struct node_range combine(struct site site, enum action action, enum op op,
                                        struct node_range a, struct node_range b)
{
    return add(site, step_of(site, action, op, a.type), a.value, b.value, 0);
}

static inline struct node_range guard(struct site site, enum op op, struct node_range a)
{
    struct step step = step_of(site, ACTION_GUARD, op, a.type);
    if (!(step.freedoms & GUARDS & ~a.guarded))
        return a;
    step.op = OP_OPAQUE;
    a.value = add(site, step, a.value, 0, 0).value;
    a.guarded |= step.freedoms;
    return a;
}

/* A value of which only a narrower format's precision is promised. */
static inline struct node_range in_format(struct site site, enum op op, struct node_range a)
{
    struct step step = step_of(site, ACTION_COMPUTE, op, a.type);
    if (step.format == a.type)
        return a;
    step.op = OP_OPAQUE;
    step.direction = DIRECTION_OUTWARD;
    step.freedoms = (step.freedoms & a.guarded) | MAY_KEEP_PRECISION;
    return add(site, step, a.value, 0, 0);
}

/* A value that comes from outside the arithmetic. The op that reads it guards it. */
static inline struct node_range leaf(struct site site, struct step step, uint32_t operand)
{
    bool narrows = step.freedoms & MAY_NARROW;
    step.freedoms = 0;
    struct node_range value = add(site, step, operand, 0, 0);
    return narrows ? in_format(site, step.op, value) : value;
}

static inline bool has_cluster(struct node_range a)
{
    return a.exact != 0;
}

static inline uint32_t size_of(struct site site, struct node_range a)
{
    return combine(exactly(site), ACTION_SIZE, OP_OPAQUE, a, (struct node_range){0}).value;
}

static inline struct node_range as_cluster(struct site site, struct node_range a)
{
    if (!has_cluster(a)) {
        a.exact = a.value;
        a.size = size_of(site, a);
    }
    return a;
}

/* a is a cluster. */
static inline uint32_t count_of(struct site site, struct node_range a)
{
    struct step step = step_of(exactly(site), ACTION_COUNT, OP_OPAQUE, a.type);
    step.slope = a.roundings.sums;
    step.ulps = a.roundings.products;
    return a.count ? a.count : add(site, step, a.exact, 0, 0).value;
}

/* The rest is in ops.c. */

/* The steps of any op that is not of SIGNATURE_STRUCTURE, under the site's promises. */
struct node_range build_op(struct site site, const struct node *node,
                           const struct node_range *given);

/* Makes count operands undefined where a condition on them, as in struct promise, may fail.
 * operands has room for three. */
void build_domain(struct site site, const char *domain, struct node_range *operands,
                  unsigned count);

/* For each node, its enum use bits. The caller frees the result. */
unsigned *find_node_uses(const struct tape *tape, unsigned uses_of_outputs);

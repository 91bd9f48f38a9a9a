/* What is known of one node's value at one precision, and the rule that works it out. */
#pragma once

#include "core/eval/mpfr/interval.h"
#include "core/ir/tape.h"

/* The interval rule of each float op. On exact operands it is MPFR's function, made to agree with
 * our definition where they differ. */

enum {
    LOWEST_PRECISION_BITS = 128,
    HIGHEST_PRECISION_BITS = 4096,
};

/* Encloses a float op other than min and max. Operands at one address are one value, so x - x is 0.
 * False if it is open whether the result is a number, an infinity or a NaN. */
bool enclose_op(struct scratch *scratch, struct interval *result, enum op op,
                const struct interval *const *operands);

/* enclose_op for the steps of a formula: the result is in scratch, or NULL if a step was open. */
const struct interval *enclose_unary(struct scratch *scratch, enum op op, const struct interval *x);
const struct interval *enclose_binary(struct scratch *scratch, enum op op, const struct interval *a,
                                      const struct interval *b);

/* Whether op is periodic and x too large to reduce at any precision. */
bool angle_is_irreducible(enum op op, const struct interval *x);

enum knowledge {
    KNOWN_BITS,     /* an integer or a condition */
    KNOWN_INTERVAL, /* a float */
    KNOWN_DEFINED,  /* it has a right value, which is still open */
    KNOWN_NOTHING,  /* it may be undefined */
    KNOWN_UNDEFINED,
};

/* Starts zeroed, and keeps its storage from one value to the next. */
struct number {
    enum knowledge known;
    bool is_final; /* more precision would add nothing of use */
    bool has_rational, has_logarithm;
    /* See midpoint.h. */
    bool has_middle, is_pending;
    uint8_t row;
    uint8_t depth; /* of the inexact ops that lead to it, as far as MIDPOINT_LEAST_DEPTH */
    uint64_t bits;
    struct interval interval;
    struct number_extras *extras; /* allocated on first use */
};

/* See extras.c and midpoint.h. Most points are decided without them. */
struct number_extras {
    mpq_t rational;            /* the exact value, where the interval is not a point */
    struct interval logarithm; /* of the magnitude, where that is beyond MPFR's range */
    struct interval middle;    /* a point */
    double value;              /* the middle, rounded */
    long double radius;
};

struct number_extras *number_extras(struct number *number);
void number_clear(struct number *number);

/* Whether it is known exactly, or known to be undefined. */
bool number_is_exact(const struct number *number);

void number_set(struct scratch *scratch, struct number *number, enum type type, uint64_t bits);

/* Evaluates a node other than a leaf or where, given its first operand's type. Returns result, or
 * the operand that is the result: two values at one address are known to be the same. */
const struct number *number_op(struct scratch *scratch, struct number *result,
                               const struct node *node, enum type operand_type,
                               const struct number *const *operands);

/* where, for a condition that is not known. */
const struct number *number_merge(struct scratch *scratch, struct number *result,
                                  const struct number *const *operands);

/* The rest is in extras.c. */

/* Sets result's interval and rational, if the operands and the result are rationals within the cap.
 * Call it only where the interval rule did not find a point. */
bool rational_op(const struct scratch *scratch, struct number *result, enum op op,
                 const struct number *const *operands);

/* Stores the sign of a - b, if both are rationals within the cap. */
bool rational_compare(const struct scratch *scratch, const struct number *a, const struct number *b,
                      int *order);

/* Narrows the interval that op's rule gave result, and gives result a logarithm if it needs one. */
void logarithm_op(struct scratch *scratch, struct number *result, enum op op,
                  const struct number *const *operands);

/* Real values as polynomials with rational coefficients, in a form in which most values that are
 * equal look alike. Their unknowns are atoms: values that are taken as given, and reciprocals,
 * exponentials, logarithms, sines and so on of other polynomials.
 *
 * Each function gives the exact value of its op wherever every given value is finite and every
 * operand so far was within the domain that its function states. Two forms that differ may still
 * have one value. NULL stands for a form that would be too large, and any operand may be NULL. */
#pragma once

#include "core/ir/tape.h"

#include <gmp.h>

enum {
    MOST_DEGREE = 16
};

/* A product of atoms, by their numbers in falling order. Zeros fill the rest. */
struct monomial {
    uint32_t atoms[MOST_DEGREE];
};

struct term {
    mpq_t coefficient; /* never 0 */
    struct monomial monomial;
};

/* Immutable. Its monomials differ, and fall in lexicographic order. */
struct polynomial {
    size_t count;
    struct term terms[];
};

enum atom_kind {
    ATOM_GIVEN,
    ATOM_RECIPROCAL,
    ATOM_EXP, /* at most one in a monomial */
    ATOM_LOG,
    ATOM_SIN, /* at most one of these two in a monomial */
    ATOM_COS,
    ATOM_ODD, /* any other odd function that is finite everywhere */
};

struct atom {
    enum atom_kind kind;
    uint32_t name; /* ATOM_GIVEN: the caller's. ATOM_ODD: the op. */
    const struct polynomial *operand;
    bool may_be_assumed_positive;
    bool is_assumed_positive; /* the forms hold only where it is */
};

/* Owns all polynomials and atoms. It does a limited amount of work, and then gives only NULL. */
struct algebra;

struct algebra *algebra_create(void);
void algebra_destroy(struct algebra *algebra);

/* Allows a little more work, for the form of one more value. */
void algebra_start_step(struct algebra *algebra);

const struct atom *algebra_atom(const struct algebra *algebra, uint32_t number);

/* value is finite. */
const struct polynomial *polynomial_of_double(struct algebra *algebra, double value);
const struct polynomial *polynomial_of_given(struct algebra *algebra, uint32_t name,
                                             bool may_be_assumed_positive);

/* Stores the value of a constant that is an integer of moderate size. */
bool polynomial_is_integer(const struct polynomial *p, long *value);

const struct polynomial *polynomial_add(struct algebra *algebra, const struct polynomial *a,
                                        const struct polynomial *b);
const struct polynomial *polynomial_negate(struct algebra *algebra, const struct polynomial *p);
const struct polynomial *polynomial_multiply(struct algebra *algebra, const struct polynomial *a,
                                             const struct polynomial *b);

/* If exponent is negative, p is not 0. */
const struct polynomial *polynomial_power(struct algebra *algebra, const struct polynomial *p,
                                          long exponent);

/* The same value over common denominators, less those that cancel. */
const struct polynomial *polynomial_reduce(struct algebra *algebra, const struct polynomial *p);

/* op is OP_EXP, OP_SIN, OP_COS, OP_LOG of a positive p, or a function that ATOM_ODD stands for. */
const struct polynomial *polynomial_function(struct algebra *algebra, enum op op,
                                             const struct polynomial *p);

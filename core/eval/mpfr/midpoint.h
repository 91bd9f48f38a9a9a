/* MPFR's form for the late ops of a long computation: a middle and a radius. That takes one call of
 * MPFR for an op where an interval takes two, and the radii follow the covariance of the errors, so
 * that a loop needs only the precision that it truly loses. One object serves one thread. */
#pragma once

#include "core/eval/mpfr/number.h"

enum {
    /* Ops below this depth keep to intervals, whose open ends and exact signs decide more. */
    MIDPOINT_LEAST_DEPTH = 48
};

struct midpoints;

/* Borrows scratch. */
struct midpoints *midpoints_create(struct scratch *scratch);
void midpoints_destroy(struct midpoints *midpoints);

/* Forgets all numbers, and takes the precision that scratch has now. */
void midpoints_start(struct midpoints *midpoints);

/* No later op will read this number, unless it is set again. */
void midpoints_release(struct midpoints *midpoints, const struct number *number);

/* Evaluates a float op in this form, and leaves result's interval pending. False if the op or its
 * operands are better left to intervals. */
bool midpoint_op(struct midpoints *midpoints, struct number *result, enum op op,
                 const struct number *const *operands);

/* Whether some radius has grown to the size of the values since the start. */
bool midpoints_are_exhausted(const struct midpoints *midpoints);

/* Works out a number's interval if that is pending. Nothing else may read it before. */
void midpoint_settle(const struct number *number);

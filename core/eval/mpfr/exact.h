/* Tier 2 of the reference: one point at a time, in MPFR intervals at rising precision. It never
 * guesses: what it cannot decide stays open. One evaluator serves one thread. */
#pragma once

#include "core/ir/tape.h"

enum exact_state {
    EXACT_OPEN,      /* nothing is certain yet, not even that there is a value */
    EXACT_UNDEFINED, /* no right answer exists */
    EXACT_ENCLOSED,  /* a number within bounds, an infinity or a NaN */
};

/* Each end is rounded to odd, so that it falls on the same side of any round number as the end
 * itself does, and the ends become equal as precision grows. Past double's range: infinity. */
struct exact_bounds {
    double low, high;
};

struct exact_value {
    enum exact_state state;
    /* The two ends, rounded to the type asked for. A value that may or may not be zero has ends
     * of opposite sign. */
    uint64_t low_bits, high_bits;
};

/* How far a result is from the exact value. */
struct exact_errors {
    struct exact_bounds ulp, abs, rel;
    bool got_is_below;
};

struct exact;

/* Borrows tape, which holds primitive ops only. */
struct exact *exact_create(const struct tape *tape);
void exact_destroy(struct exact *exact);

/* Moves to a point, at the lowest precision. Nodes are evaluated when an output needs them. */
void exact_start(struct exact *exact, const uint64_t *input_bits);

/* What points have shown of the precision that the next will need. It must start as zeros at a
 * fixed place in the domain, so that no result depends on threads or shards. */
struct exact_neighbours {
    /* Of those where the highest precision left open how the value rounds, as at a step that is met
     * exactly. After two, the others that are in that state get only the precision that the
     * sizes of their values call for. */
    unsigned failures;
    long loop_bits; /* that the first chaotic loop asked for, and with which the others start */
};

/* Lets a point that has just been started learn from its neighbours, and add to what they know. */
void exact_join(struct exact *exact, struct exact_neighbours *neighbours);

/* Raises the precision. False at its limit, or where more could not help. */
bool exact_refine(struct exact *exact);

/* Refines a point that has just been started until it is known whether it finishes. False if it
 * does not, or if that would take too long to tell; its values are then open. Stores the ops that
 * this took, each counted once for every 64 bits of precision. */
bool exact_finishes(struct exact *exact, uint64_t *work);

/* type is the output's own, or any float type. */
struct exact_value exact_value(struct exact *exact, uint32_t output, enum type type);

/* The bounds of an enclosed value, until the next call: see interval.h. */
const struct interval *exact_interval(struct exact *exact, uint32_t output);

/* For an enclosed, finite value and a finite result. */
struct exact_errors exact_errors(struct exact *exact, uint32_t output, enum type type,
                                 uint64_t got_bits);

/* Whether the value is known to round to zero at a high precision. If its digits or its sign are
 * still open then, more precision seldom decides them, and the last doublings cost the most. */
bool exact_is_lost(struct exact *exact, uint32_t output);

enum {
    EXACT_TEXT_SIZE = 48,
    EXACT_MAX_DIGITS = 24,
};

/* Enough digits to place the exact value well inside one gap of its type. */
static inline int exact_digits(enum type type)
{
    return type == TYPE_F64 ? 21 : 12;
}

/* The value to this many significant digits, as %g spells it; integers in full; nan, inf or
 * neg_inf. Refines until exact_is_lost. False if the digits stay open or no right answer exists. */
bool exact_text(struct exact *exact, uint32_t output, int digits, char text[EXACT_TEXT_SIZE]);

/* exact_text's spelling for a finite value within head + tail +- radius, where |tail| is at most
 * a few ULP of head. False if the digits are not the same across that range. Thread-safe. */
bool exact_text_between(double head, double tail, double radius, int digits,
                        char text[EXACT_TEXT_SIZE]);

enum rounding {
    ROUNDING_NEAREST,
    ROUNDING_TOWARD_ZERO,
};

/* One primitive op with a float result, correctly rounded. Thread-safe. */
uint64_t exact_round_op(enum op op, enum type type, enum rounding rounding,
                        const uint64_t *operand_bits);

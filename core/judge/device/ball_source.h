/* Writes the first tier of a reference as statements of a device's judge. */
#pragma once

#include "backends/backend.h"
#include "core/eval/ball/program.h"

enum {
    /* Of a point's loops, so that no launch outlasts a driver's watchdog. */
    MOST_REPEATS = 4096
};

struct ball_writer {
    const struct judge_dialect *dialect;
    GString *steps;  /* a function for each rule in use, and the tables */
    GString *body;   /* the statements; the caller's, which may add its own */
    GString *has_op; /* a condition on op, which holds for the ops in use */

    /* Private. */
    GHashTable *step_names;
    GPtrArray *tables; /* those that steps defines, by their numbers */
};

struct ball_writer ball_writer_create(const struct judge_dialect *dialect, GString *body);
void ball_writer_clear(struct ball_writer *writer);

/* The statements read the bits of input k from input_k, and leave the ball of register r in a new
 * variable whose name is registers and then r. Unless the program is straight, they need a bool
 * is_lost and a uint32_t repeats. Once is_lost is set, the point must be left to the host.
 * Unless rare_ops is NULL, only the ops that it flags have their rare rules; the others give an
 * unknown ball in their place. */
void ball_writer_add(struct ball_writer *writer, const struct ball_program *program,
                     const char *registers, const bool *rare_ops);

/* The N of the array table_N, which has this table's bits. */
guint ball_writer_table(struct ball_writer *writer, const struct table *table);

/* Declares given.value, a constant of this struct type. */
void write_given_struct(GString *body, const char *type, const void *bytes, size_t size);

/* Writes the plans of core/eval/spec as functions for the device's judge, which rule on one result
 * as an allowance would. They need the text of kernel.h, and after it that of allowance.h. */
#pragma once

#include "backends/backend.h"
#include "core/eval/ball/program.h"
#include "core/eval/spec/spec.h"

/* What a plan adds to a kernel. */
struct allowance_size {
    size_t steps; /* with the instructions that enclose its functions */
    size_t array_elements, table_elements;
    bool suits_device; /* false if the host would have to rule on most points anyway */
};

struct allowance_size allowance_size_of(const struct tape *tape, const struct api_profile *profile);

/* Whether the device's balls may differ from the host's. */
bool program_calls_library(const struct ball_program *program);

/* The rest of the kernel's writer, whose definitions must come before those written here. */
struct ball_writer {
    /* Appends statements that take the bits input_K to the balls value_R, for each register R. */
    void (*write_program)(void *context, GString *body, const struct ball_program *program);
    /* The N of the array table_N that has this table's bits. */
    unsigned (*table_number)(void *context, const struct table *table);
    void *context;
};

struct allowance_source;

struct allowance_source *allowance_source_create(const struct judge_dialect *dialect,
                                                 struct ball_writer balls);
void allowance_source_destroy(struct allowance_source *source);

/* Defines this function, unless an equal one is there, and returns its name, which the source owns:
 *     struct ruling NAME(uint64_t input_0, ..., uint32_t output, uint64_t got) */
const char *allowance_source_add(struct allowance_source *source, const struct tape *tape,
                                 const struct api_profile *profile);

/* All the definitions so far. */
const char *allowance_source_text(const struct allowance_source *source);

/* Writes the plans of core/eval/spec as functions for the device's judge, which rule on one result
 * as an allowance would. They need the text of kernel.h, with CASE_HAS_SPEC. */
#pragma once

#include "core/eval/spec/spec.h"
#include "core/judge/device/ball_source.h"

/* What a plan adds to a kernel. */
struct allowance_size {
    size_t steps;     /* with the instructions that enclose its functions */
    size_t functions; /* the calls of the library among those */
    size_t array_elements, table_elements;
    bool suits_device; /* false if the host would have to rule on most points anyway */
};

struct allowance_size allowance_size_of(const struct tape *tape, const struct api_profile *profile);

struct allowance_source;

/* Borrows balls, which gets the rules and tables that the functions here use. Its steps must come
 * before them. */
struct allowance_source *allowance_source_create(struct ball_writer *balls);
void allowance_source_destroy(struct allowance_source *source);

/* Defines this function, unless an equal one is there, and returns its name, which the source owns:
 *     struct ruling NAME(uint64_t input_0, ..., uint32_t output, uint64_t got) */
const char *allowance_source_add(struct allowance_source *source, const struct tape *tape,
                                 const struct api_profile *profile);

/* All the definitions so far. */
const char *allowance_source_text(const struct allowance_source *source);

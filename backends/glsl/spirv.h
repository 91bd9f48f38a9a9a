/* GLSL to SPIR-V through glslang, with the optimiser off. Safe on any thread. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* SPV_KHR_float_controls' execution modes, in the order of their numbers. */
enum float_control {
    CONTROL_DENORM_PRESERVE,
    CONTROL_DENORM_FLUSH,
    CONTROL_SPECIALS_PRESERVE,
    CONTROL_ROUND_TO_EVEN,
    CONTROL_COUNT,
};

/* For each control, a set of float types. */
struct float_controls {
    unsigned types[CONTROL_COUNT];
};

/* "glslang 12.0.0" */
extern const char spirv_compiler[];

/* The module's words, with the controls declared and a constant in place of each call to the
 * dialect's literal(). NULL if the source does not compile; *log, which the caller frees, then says
 * why. */
GArray *spirv_compile(const char *source, struct float_controls controls, char **log);

/* Starts a thread, for the caller to join, in which glslang builds its tables. That takes far
 * longer than a compile, and would otherwise delay the first. */
GThread *spirv_warm_up(void);

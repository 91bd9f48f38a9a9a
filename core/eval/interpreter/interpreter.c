/* Runs a tape strip by strip, with a register of lanes for each value.
 *
 * In a loop or a branch, ops are computed for all lanes and only the live ones store. Once many
 * lanes have left, the live ones are swapped to the front of every register, and the rest of the
 * region runs on those alone. Arrays stay where they are, since they go by point and not by lane.
 */
#include "core/eval/interpreter/interpreter.h"

#include "core/eval/interpreter/ops.h"
#include "core/ir/masks.h"
#include "core/ir/repeats.h"
#include "core/ir/rewrite.h"

#include <fenv.h>

enum {
    CACHE_BYTES = 256 * 1024, /* what the registers should fit in */
    ARRAY_BYTES = 8 << 20,    /* what the arrays should fit in */
    MIN_NARROWED_BRANCH = 16, /* nodes; in fewer, the swaps cost more than they save */
    NO_OUTPUT = UINT8_MAX,
};

/* What only a tape with variables, tables or regions needs. */
struct control {
    uint32_t *last_use;
    GArray **live_nodes;     /* at the start of each region, once it has been narrowed */
    struct op_strip *series; /* for each node, and one more; OP_INPUT unless it suits a series */
    size_t *first_element;   /* of each array */
    uint64_t *elements;      /* of all arrays; each has a lane for each point */
    uint8_t *undefined_elements;

    /* For the strip in progress. */
    struct masks masks;
    uint32_t waits_for[STRIP_MAX_LANES], undefined_until[STRIP_MAX_LANES];
    uint32_t point_of_lane[STRIP_MAX_LANES];
    size_t outer_counts[TAPE_MAX_DEPTH + 1]; /* the lanes in use around each open region */
    unsigned depth;
};

struct interpreter {
    struct tape *tape;
    struct interpreter_style style;
    bool may_be_undefined;
    size_t lanes;          /* in a strip */
    size_t register_lanes; /* a multiple of VECTOR_LANES */
    uint32_t *register_of_node;
    uint8_t *output_of_node; /* the output plane that a node is computed in, if any */
    uint64_t *registers;
    uint8_t *undefined_registers;
    struct control *control; /* NULL if the tape is straight */

    /* For the strip in progress. */
    const void **plane_of_node;
    bool tracks_undefined;
};

PORTABLE void fill_loop(enum type type, uint64_t bits, size_t count, void *plane)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        plane_set(type, plane, i, bits);
}

VECTORISED static void fill_lanes(enum type type, uint64_t bits, size_t count, void *plane)
{
    if (type_lane_bytes(type) == 8)
        fill_loop(TYPE_U64, bits, count, plane);
    else
        fill_loop(TYPE_U32, bits, count, plane);
}

VECTORISED static void flush_lanes(const uint32_t *floats, size_t count, uint32_t *flushed)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        flushed[i] = floats[i] & 0x7f800000 ? floats[i] : floats[i] & 0x80000000;
}

static void compute(const struct op_strip *strip)
{
    bool switches_mode = strip->toward_zero && strip_rounds_natively(strip->op);
    if (switches_mode)
        fesetround(FE_TOWARDZERO);
    if (strip_is_function(strip->op))
        strip_function(strip);
    else
        strip_compute(strip);
    if (switches_mode)
        fesetround(FE_TONEAREST);
}

static void compute_flushed(const struct tape *tape, const struct node *node, struct op_strip strip)
{
    uint32_t flushed[3][STRIP_MAX_LANES];
    for (unsigned i = 0; i < node->operand_count; i++) {
        if (tape->nodes[node->operands[i]].type == TYPE_F32) {
            flush_lanes(strip.operands[i], strip.count, flushed[i]);
            strip.operands[i] = flushed[i];
        }
    }
    compute(&strip);
    if (node->type == TYPE_F32)
        flush_lanes(strip.result, strip.count, strip.result);
}

static struct op_strip strip_of(const struct tape *tape, const struct node *node,
                                struct interpreter_style style, size_t count, void *result)
{
    return (struct op_strip){
        .op = node->op,
        .type = node->op == OP_WHERE ? node->type : tape->nodes[node->operands[0]].type,
        .result_type = node->type,
        .ideal = style.ideal,
        .toward_zero = style.toward_zero,
        .count = count,
        .result = result,
    };
}

static uint32_t operand_or_first(const struct node *node, unsigned k)
{
    return node->operands[k < node->operand_count ? k : 0];
}

static void compute_node(const struct tape *tape, const struct node *node, bool flushes,
                         const struct op_strip *strip)
{
    if (op_only_moves(node->op))
        memcpy(strip->result, strip->operands[0], strip->count * type_lane_bytes(node->type));
    else if (node->op == OP_WHERE)
        strip_compute(strip);
    else if (flushes)
        compute_flushed(tape, node, *strip);
    else
        compute(strip);
}

/* An op on constants, such as the sine of a uniform, is computed once and not in every pass. */
static uint32_t fold_constants(const struct tape_map *map, const struct node *node)
{
    const struct interpreter_style *style = map->context;
    struct tape *copy = map->copy;
    bool is_constant = node->operand_count > 0 && !op_is_structure(node->op);
    for (unsigned k = 0; k < node->operand_count; k++)
        is_constant &= copy->nodes[node->operands[k]].op == OP_CONSTANT;
    if (!is_constant)
        return tape_push(copy, node);

    union {
        uint32_t narrow;
        uint64_t wide;
    } planes[4] = {0};
    struct op_strip strip = strip_of(copy, node, *style, 1, &planes[3]);
    for (unsigned k = 0; k < 3; k++) {
        const struct node *operand = &copy->nodes[operand_or_first(node, k)];
        plane_set(operand->type, &planes[k], 0, operand->immediate);
        strip.operands[k] = &planes[k];
    }
    compute_node(copy, node, style->flush, &strip);
    uint8_t is_undefined = 0;
    strip_mark_undefined(&strip, &is_undefined);
    return is_undefined ? tape_push(copy, node)
                        : tape_add_constant(copy, node->type, plane_get(node->type, &planes[3], 0));
}

static struct tape *tape_to_run(const struct tape *tape, struct interpreter_style style)
{
    g_autoptr(Tape) styled = interpreter_styled_tape(tape, style);
    if (tape_is_straight(styled))
        return g_steal_pointer(&styled);
    g_assert(!tape_has_op(styled, OP_CALL));
    g_autoptr(Tape) limited = tape_count_repeats(styled, COUNT_AND_STOP);
    fenv_t callers_mode;
    fegetenv(&callers_mode);
    fesetenv(FE_DFL_ENV);
    g_autoptr(Tape) folded = tape_rewrite(limited, fold_constants, &style);
    fesetenv(&callers_mode);
    return tape_prune(folded);
}

static bool is_array(const struct node *node)
{
    return node->op == OP_VARIABLE && node_length(node) > 0;
}

/* Long arrays shorten the strip. */
static void add_control(struct interpreter *interpreter)
{
    const struct tape *tape = interpreter->tape;
    struct control *control = interpreter->control = g_new0(struct control, 1);
    control->last_use = tape_last_uses(tape);
    control->live_nodes = g_new0(GArray *, tape->node_count);
    control->series = g_new0(struct op_strip, tape->node_count + 1);
    control->first_element = g_new(size_t, tape->node_count);
    size_t length = 0;
    for (uint32_t i = 0; i < tape->node_count; i++) {
        control->first_element[i] = length;
        length += is_array(&tape->nodes[i]) ? node_length(&tape->nodes[i]) : 0;
    }
    size_t fitting = ARRAY_BYTES / sizeof(uint64_t) / MAX(length, 1);
    interpreter->lanes = CLAMP(fitting, 1, interpreter->lanes);
    control->elements = g_new(uint64_t, length * interpreter->lanes);
    control->undefined_elements = g_new(uint8_t, length * interpreter->lanes);
}

static void *register_of(const struct interpreter *interpreter, uint32_t node)
{
    return interpreter->registers +
           interpreter->register_of_node[node] * interpreter->register_lanes;
}

/* A scalar's LOAD is a move, and its STORE a choice by the mask, in which a live lane is 0. */
static struct op_strip series_strip(const struct interpreter *interpreter, uint32_t index)
{
    const struct node *node = &interpreter->tape->nodes[index];
    if (node->operand_count == 0 || interpreter->style.flush || interpreter->style.toward_zero)
        return (struct op_strip){0};
    struct op_strip strip =
        strip_of(interpreter->tape, node, interpreter->style, 0, register_of(interpreter, index));
    for (unsigned k = 0; k < 3; k++)
        strip.operands[k] = register_of(interpreter, operand_or_first(node, k));
    if (node->op == OP_LOAD && node->operand_count == 1) {
        strip.op = OP_OPAQUE;
    } else if (node->op == OP_STORE && node->operand_count == 2) {
        strip.op = OP_WHERE;
        strip.operands[2] = strip.operands[1];
        strip.operands[1] = strip.result = register_of(interpreter, node->operands[0]);
        strip.operands[0] = interpreter->control->waits_for;
    }
    return !op_is_structure(strip.op) && strip_suits_series(&strip) ? strip : (struct op_strip){0};
}

struct interpreter *interpreter_create(const struct tape *tape, struct interpreter_style style)
{
    struct interpreter *interpreter = g_new0(struct interpreter, 1);
    interpreter->style = style;
    tape = interpreter->tape = tape_to_run(tape, style);
    interpreter->may_be_undefined = tape_may_be_undefined(tape);
    interpreter->register_of_node = g_new(uint32_t, tape->node_count);
    size_t registers = MAX(tape_assign_registers(tape, interpreter->register_of_node), 1);
    size_t fitting = CACHE_BYTES / sizeof(uint64_t) / registers / VECTOR_LANES * VECTOR_LANES;
    interpreter->lanes = interpreter->register_lanes =
        CLAMP(fitting, VECTOR_LANES, STRIP_MAX_LANES);
    if (!tape_is_straight(tape))
        add_control(interpreter);
    interpreter->registers =
        g_aligned_alloc(registers * interpreter->register_lanes, sizeof(uint64_t), 64);
    for (uint32_t i = 0; interpreter->control && i < tape->node_count; i++)
        interpreter->control->series[i] = series_strip(interpreter, i);
    interpreter->undefined_registers = g_new(uint8_t, registers * interpreter->lanes);
    interpreter->plane_of_node = g_new(const void *, tape->node_count);
    for (uint32_t i = 0; i < tape->node_count; i++)
        interpreter->plane_of_node[i] = register_of(interpreter, i);
    interpreter->output_of_node = g_new(uint8_t, tape->node_count);
    memset(interpreter->output_of_node, NO_OUTPUT, tape->node_count);
    for (uint32_t i = 0; i < tape->output_count; i++)
        interpreter->output_of_node[tape->outputs[i].node] = (uint8_t)i;
    return interpreter;
}

void interpreter_destroy(struct interpreter *interpreter)
{
    if (!interpreter)
        return;
    struct control *control = interpreter->control;
    if (control) {
        for (uint32_t i = 0; i < interpreter->tape->node_count; i++)
            g_clear_pointer(&control->live_nodes[i], g_array_unref);
        void *owned[] = {
            control->last_use, control->live_nodes,         control->series, control->first_element,
            control->elements, control->undefined_elements, control};
        for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
            g_free(owned[i]);
    }
    tape_destroy(interpreter->tape);
    g_free(interpreter->register_of_node);
    g_free(interpreter->output_of_node);
    g_aligned_free(interpreter->registers);
    g_free(interpreter->undefined_registers);
    g_free((void *)interpreter->plane_of_node);
    g_free(interpreter);
}

static uint8_t *undefined_of(const struct interpreter *interpreter, uint32_t node)
{
    return interpreter->undefined_registers +
           interpreter->register_of_node[node] * interpreter->lanes;
}

static void track_undefined(const struct interpreter *interpreter, uint32_t index,
                            const struct op_strip *strip)
{
    const struct node *node = &interpreter->tape->nodes[index];
    uint8_t *undefined = undefined_of(interpreter, index);
    size_t count = strip->count;
    const uint8_t *of_operand[3];
    for (unsigned i = 0; i < 3; i++)
        of_operand[i] = undefined_of(interpreter, operand_or_first(node, i));
    if (node->op == OP_WHERE) {
        const uint32_t *condition = strip->operands[0];
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            undefined[i] = of_operand[0][i] | (of_operand[1][i] & condition[i]) |
                           (of_operand[2][i] & ~condition[i]);
        return;
    }
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        undefined[i] = of_operand[0][i] | of_operand[1][i] | of_operand[2][i];
    if (node->op != OP_BITS || interpreter->tape->nodes[node->operands[0]].op != OP_INPUT)
        strip_mark_undefined(strip, undefined);
}

/* For a leaf, or an op that is no structure. An input's lanes are left to the caller. */
static void run_op(const struct interpreter *interpreter, uint32_t index, size_t count,
                   void *result)
{
    const struct node *node = &interpreter->tape->nodes[index];
    if (node->operand_count == 0) {
        if (node->op == OP_CONSTANT)
            fill_lanes(node->type, node->immediate, count, result);
        if (interpreter->tracks_undefined)
            memset(undefined_of(interpreter, index), 0, count);
        return;
    }
    struct op_strip strip = strip_of(interpreter->tape, node, interpreter->style, count, result);
    for (unsigned i = 0; i < 3; i++)
        strip.operands[i] = interpreter->plane_of_node[operand_or_first(node, i)];
    compute_node(interpreter->tape, node, interpreter->style.flush, &strip);
    if (interpreter->tracks_undefined)
        track_undefined(interpreter, index, &strip);
}

/* The planes of one strip. undefined may be NULL. */
struct strip_planes {
    const void *const *inputs;
    void *const *outputs;
    uint8_t *const *undefined;
    size_t first, count;
};

static void *output_lanes(const struct interpreter *interpreter, const struct strip_planes *planes,
                          uint32_t output)
{
    return (char *)planes->outputs[output] +
           planes->first * type_lane_bytes(interpreter->tape->outputs[output].type);
}

static void run_straight(struct interpreter *interpreter, const struct strip_planes *planes)
{
    const struct tape *tape = interpreter->tape;
    for (uint32_t i = 0; i < tape->node_count; i++) {
        const struct node *node = &tape->nodes[i];
        void *plane = interpreter->output_of_node[i] == NO_OUTPUT
                          ? register_of(interpreter, i)
                          : output_lanes(interpreter, planes, interpreter->output_of_node[i]);
        interpreter->plane_of_node[i] =
            node->op == OP_INPUT
                ? plane_from(node->type, planes->inputs[node->immediate], planes->first)
                : plane;
        run_op(interpreter, i, planes->count, plane);
    }
    /* An output that is an input, or the same node as another output, is not yet in its plane. */
    for (uint32_t i = 0; i < tape->output_count; i++) {
        const struct port *output = &tape->outputs[i];
        const void *computed = interpreter->plane_of_node[output->node];
        void *plane = output_lanes(interpreter, planes, i);
        if (computed != plane)
            memcpy(plane, computed, planes->count * type_lane_bytes(output->type));
        if (interpreter->tracks_undefined)
            memcpy(planes->undefined[i] + planes->first, undefined_of(interpreter, output->node),
                   planes->count);
    }
}

/* Variables, arrays and tables. */

static void copy_register(const struct interpreter *interpreter, uint32_t to, uint32_t from)
{
    size_t count = interpreter->control->masks.count;
    memcpy(register_of(interpreter, to), register_of(interpreter, from),
           count * type_lane_bytes(interpreter->tape->nodes[from].type));
    if (interpreter->tracks_undefined)
        memcpy(undefined_of(interpreter, to), undefined_of(interpreter, from), count);
}

static void store_scalar(const struct interpreter *interpreter, const struct node *node)
{
    const struct masks *masks = &interpreter->control->masks;
    uint32_t variable = node->operands[0], value = node->operands[1];
    strip_compute(&(struct op_strip){
        .op = OP_WHERE,
        .type = interpreter->tape->nodes[variable].type,
        .count = masks->count,
        .operands = {masks->waits_for, register_of(interpreter, variable),
                     register_of(interpreter, value)},
        .result = register_of(interpreter, variable),
    });
    const uint32_t *waits_for = masks->waits_for;
    const uint8_t *from = undefined_of(interpreter, value);
    uint8_t *to = undefined_of(interpreter, variable);
    size_t count = interpreter->tracks_undefined ? masks->count : 0;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        uint8_t before = to[i], after = from[i];
        to[i] = waits_for[i] == LANE_LIVE ? after : before;
    }
}

static size_t element_at(const struct interpreter *interpreter, uint32_t array, size_t element,
                         size_t lane)
{
    const struct control *control = interpreter->control;
    return (control->first_element[array] + element) * interpreter->lanes +
           control->point_of_lane[lane];
}

static void make_array_undefined(const struct interpreter *interpreter, uint32_t array, size_t lane)
{
    for (uint32_t k = 0; k < node_length(&interpreter->tape->nodes[array]); k++)
        interpreter->control->undefined_elements[element_at(interpreter, array, k, lane)] = 1;
}

static void start_array(const struct interpreter *interpreter, uint32_t array)
{
    const struct node *node = &interpreter->tape->nodes[array];
    struct control *control = interpreter->control;
    const void *start = register_of(interpreter, node->operands[0]);
    const uint8_t *undefined = undefined_of(interpreter, node->operands[0]);
    for (uint32_t k = 0; k < node_length(node); k++) {
        for (size_t i = 0; i < control->masks.count; i++) {
            size_t at = element_at(interpreter, array, k, i);
            control->elements[at] = plane_get(node->type, start, i);
            control->undefined_elements[at] = interpreter->tracks_undefined && undefined[i];
        }
    }
}

/* An index out of range goes to the nearest element, as in kernels. */
static uint32_t nearest_element(int32_t index, uint32_t length)
{
    return index < 0 ? 0 : MIN((uint32_t)index, length - 1);
}

static void load_element(const struct interpreter *interpreter, uint32_t index)
{
    const struct control *control = interpreter->control;
    const struct node *node = &interpreter->tape->nodes[index];
    const struct node *array = &interpreter->tape->nodes[node->operands[0]];
    const int32_t *indices = register_of(interpreter, node->operands[1]);
    const uint8_t *index_is_undefined = undefined_of(interpreter, node->operands[1]);
    void *result = register_of(interpreter, index);
    uint8_t *undefined = undefined_of(interpreter, index);
    uint32_t length = node_length(array);
    for (size_t i = 0; i < control->masks.count; i++) {
        uint32_t k = nearest_element(indices[i], length);
        size_t at = element_at(interpreter, node->operands[0], k, i);
        plane_set(node->type, result, i,
                  array->table ? array->table->bits[k] : control->elements[at]);
        if (interpreter->tracks_undefined)
            undefined[i] = index_is_undefined[i] || (uint32_t)indices[i] != k ||
                           (!array->table && control->undefined_elements[at]);
    }
}

static void store_element(const struct interpreter *interpreter, const struct node *node)
{
    const struct control *control = interpreter->control;
    const struct node *array = &interpreter->tape->nodes[node->operands[0]];
    const void *values = register_of(interpreter, node->operands[1]);
    const int32_t *indices = register_of(interpreter, node->operands[2]);
    for (size_t i = 0; i < control->masks.count; i++) {
        if (control->waits_for[i] != LANE_LIVE)
            continue;
        uint32_t k = nearest_element(indices[i], node_length(array));
        size_t at = element_at(interpreter, node->operands[0], k, i);
        control->elements[at] = plane_get(array->type, values, i);
        if (!interpreter->tracks_undefined)
            continue;
        control->undefined_elements[at] = undefined_of(interpreter, node->operands[1])[i];
        if (undefined_of(interpreter, node->operands[2])[i] || (uint32_t)indices[i] != k)
            make_array_undefined(interpreter, node->operands[0], i);
    }
}

/* Regions. */

struct swaps {
    size_t count;
    uint16_t front[STRIP_MAX_LANES / 2], back[STRIP_MAX_LANES / 2];
};

PORTABLE void swap_lanes(enum type type, void *plane, const struct swaps *swaps)
{
    for (size_t i = 0; i < swaps->count; i++) {
        uint64_t front = plane_get(type, plane, swaps->front[i]);
        plane_set(type, plane, swaps->front[i], plane_get(type, plane, swaps->back[i]));
        plane_set(type, plane, swaps->back[i], front);
    }
}

static void swap_register(const struct interpreter *interpreter, uint32_t node,
                          const struct swaps *swaps)
{
    if (type_lane_bytes(interpreter->tape->nodes[node].type) == 8)
        swap_lanes(TYPE_U64, register_of(interpreter, node), swaps);
    else
        swap_lanes(TYPE_U32, register_of(interpreter, node), swaps);
    uint8_t *undefined = undefined_of(interpreter, node);
    for (size_t i = 0; interpreter->tracks_undefined && i < swaps->count; i++) {
        uint8_t front = undefined[swaps->front[i]];
        undefined[swaps->front[i]] = undefined[swaps->back[i]];
        undefined[swaps->back[i]] = front;
    }
}

/* The values that outlive the opening of a region, and may differ from lane to lane. */
static const GArray *live_nodes_at(const struct interpreter *interpreter, uint32_t region)
{
    struct control *control = interpreter->control;
    if (control->live_nodes[region])
        return control->live_nodes[region];
    GArray *live = control->live_nodes[region] = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < region; i++) {
        const struct node *node = &interpreter->tape->nodes[i];
        if (control->last_use[i] > region && node->op != OP_CONSTANT && node->op != OP_TABLE &&
            !is_array(node))
            g_array_append_val(live, i);
    }
    return live;
}

/* Starts a pass through a region with fewer lanes, if a quarter of them are not live. */
static void narrow_strip(const struct interpreter *interpreter, uint32_t region)
{
    struct control *control = interpreter->control;
    size_t count = (control->masks.live_count + VECTOR_LANES - 1) / VECTOR_LANES * VECTOR_LANES;
    if (4 * count > 3 * control->masks.count)
        return;
    struct swaps swaps;
    swaps.count = 0;
    for (size_t back = count, front = 0; back < control->masks.count; back++) {
        if (control->waits_for[back] != LANE_LIVE)
            continue;
        while (control->waits_for[front] == LANE_LIVE)
            front++;
        swaps.front[swaps.count] = (uint16_t)front++;
        swaps.back[swaps.count++] = (uint16_t)back;
    }
    control->masks.count = count;
    swap_lanes(TYPE_U32, control->waits_for, &swaps);
    swap_lanes(TYPE_U32, control->undefined_until, &swaps);
    swap_lanes(TYPE_U32, control->point_of_lane, &swaps);
    const GArray *live = live_nodes_at(interpreter, region);
    for (guint k = 0; k < live->len; k++)
        swap_register(interpreter, g_array_index(live, uint32_t, k), &swaps);
}

static void spread_undefined(const struct interpreter *interpreter, uint32_t end)
{
    const struct tape *tape = interpreter->tape;
    struct masks *masks = &interpreter->control->masks;
    uint8_t lanes[STRIP_MAX_LANES];
    if (!masks_take_undefined(masks, end, lanes))
        return;
    for (uint32_t store = NO_NODE; (store = masks_next_store(tape, end, store)) != NO_NODE;) {
        uint32_t variable = tape->nodes[store].operands[0];
        for (size_t i = 0; i < masks->count; i++) {
            if (lanes[i] && is_array(&tape->nodes[variable]))
                make_array_undefined(interpreter, variable, i);
            else if (lanes[i])
                undefined_of(interpreter, variable)[i] = 1;
        }
    }
}

/* For IF, ELSE, LOOP, BREAK and END. Returns the next node. */
static uint32_t run_statement(const struct interpreter *interpreter, uint32_t index)
{
    struct control *control = interpreter->control;
    struct masks *masks = &control->masks;
    const struct node *nodes = interpreter->tape->nodes, *node = &nodes[index];
    if (node->op == OP_END && nodes[node->start].op == OP_LOOP && masks->live_count > 0) {
        narrow_strip(interpreter, node->start);
        return node->start + 1;
    }
    if (op_closes_region(node->op))
        masks->count = control->outer_counts[--control->depth];
    if (op_opens_region(node->op))
        control->outer_counts[control->depth++] = masks->count;
    uint32_t next = node->op == OP_IF
                        ? masks_step(masks, index, register_of(interpreter, node->operands[0]),
                                     undefined_of(interpreter, node->operands[0]))
                        : masks_step(masks, index, NULL, NULL);
    if (node->op == OP_END)
        spread_undefined(interpreter, index);
    if (op_opens_region(node->op) && masks->live_count > 0 &&
        node->end - index >= MIN_NARROWED_BRANCH)
        narrow_strip(interpreter, index);
    return next;
}

/* Returns the next node. */
static uint32_t run_node(const struct interpreter *interpreter, const struct strip_planes *planes,
                         uint32_t index)
{
    struct control *control = interpreter->control;
    const struct node *node = &interpreter->tape->nodes[index];
    void *result = register_of(interpreter, index);
    if (control->series[index].op != OP_INPUT && !interpreter->tracks_undefined)
        return (uint32_t)(strip_compute_series(&control->series[index], control->masks.count) -
                          control->series);
    if (node->op == OP_STORE && node->operand_count == 2)
        store_scalar(interpreter, node);
    else if (node->op == OP_STORE)
        store_element(interpreter, node);
    else if (op_is_statement(node->op))
        return run_statement(interpreter, index);
    else if (is_array(node))
        start_array(interpreter, index);
    else if (node->op == OP_LOAD && node->operand_count == 2)
        load_element(interpreter, index);
    else if (node->op == OP_LOAD || node->op == OP_VARIABLE)
        copy_register(interpreter, index, node->operands[0]);
    else
        run_op(interpreter, index, control->masks.count, result);
    if (node->op == OP_INPUT)
        memcpy(result, plane_from(node->type, planes->inputs[node->immediate], planes->first),
               planes->count * type_lane_bytes(node->type));
    return index + 1;
}

static void run_regions(const struct interpreter *interpreter, const struct strip_planes *planes)
{
    const struct tape *tape = interpreter->tape;
    struct control *control = interpreter->control;
    control->masks = (struct masks){tape, planes->count, control->waits_for,
                                    interpreter->tracks_undefined ? control->undefined_until : NULL,
                                    planes->count};
    for (uint32_t i = 0; i < planes->count; i++)
        control->point_of_lane[i] = i;
    for (uint32_t next = 0; next < tape->node_count;)
        next = run_node(interpreter, planes, next);

    for (uint32_t k = 0; k < tape->output_count; k++) {
        const struct port *output = &tape->outputs[k];
        const void *computed = register_of(interpreter, output->node);
        void *plane = output_lanes(interpreter, planes, k);
        for (size_t i = 0; i < planes->count; i++)
            plane_set(output->type, plane, control->point_of_lane[i],
                      plane_get(output->type, computed, i));
        for (size_t i = 0; interpreter->tracks_undefined && i < planes->count; i++)
            planes->undefined[k][planes->first + control->point_of_lane[i]] =
                undefined_of(interpreter, output->node)[i];
    }
}

void interpreter_run(struct interpreter *interpreter, const void *const *inputs, size_t count,
                     void *const *outputs, uint8_t *const *undefined)
{
    /* Setting the mode costs more than a few ops do. */
    bool has_other_mode = !simd_float_mode_is_default();
    fenv_t callers_mode;
    if (has_other_mode) {
        fegetenv(&callers_mode);
        fesetenv(FE_DFL_ENV);
    }
    interpreter->tracks_undefined = undefined && interpreter->may_be_undefined;
    for (uint32_t i = 0; undefined && i < interpreter->tape->output_count; i++)
        memset(undefined[i], 0, count);
    for (size_t first = 0; first < count; first += interpreter->lanes) {
        const struct strip_planes planes = {inputs, outputs, undefined, first,
                                            MIN(interpreter->lanes, count - first)};
        if (interpreter->control)
            run_regions(interpreter, &planes);
        else
            run_straight(interpreter, &planes);
    }
    if (has_other_mode)
        fesetenv(&callers_mode);
    else if (!simd_float_mode_is_default())
        fesetenv(FE_DFL_ENV);
}

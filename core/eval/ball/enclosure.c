/* An op is computed in each slot of the registers, up to the last that holds a lane which needs it.
 * As lanes leave a loop, the others move to the first slots. A scalar variable is a register, and
 * an array is held by lane. */
#include "core/eval/ball/enclosure.h"

#include "core/eval/ball/covariance.h"
#include "core/ir/plane.h"

_Static_assert((int)STRIP_POINTS == (int)PATHS_MAX_LANES, "each point of a strip has a lane");

enum {
    SWAP_COST = 4, /* of one register between two slots, in ops on one slot */
    LEAST_PROBES = 8,
};

struct enclosure {
    const struct ball_program *program;
    enum isa isa;
    const struct strip_loops *loops;
    struct covariance *covariance; /* NULL unless the program asks for it */
    /* Of the run in progress: its planes, or else its span. */
    const void *const *input_planes;
    const struct ball *span;
    const enum type *span_types;
    uint64_t unwanted_outputs; /* a bit for each */
    struct wide_lanes *wide;   /* NULL unless it runs wide balls */
    bool took_rare_rule[OP_COUNT];

    /* These are for a program with regions. */
    struct paths *paths;
    struct enclosure *prober; /* NULL until it is needed */
    bool is_prober, has_moved_lanes;
    size_t lane_count; /* with which the run started */
    size_t idle_work;  /* ops on slots that did not need them, since lanes last moved */
    uint8_t slot_of_lane[STRIP_POINTS], lane_of_slot[STRIP_POINTS];
    uint8_t endings[STRIP_POINTS];

    struct strip registers[]; /* with regions, each output follows them, by lane */
};

const struct strip_loops *strip_loops_for(enum isa isa)
{
    return FOR_ISA(strip_loops, isa);
}

bool enclosure_may_have_taken_rare_rule(const struct enclosure *enclosure, enum op op)
{
    return enclosure->covariance || enclosure->took_rare_rule[op];
}

static void load_input(struct enclosure *enclosure, struct instruction step, size_t count)
{
    struct strip *result = &enclosure->registers[step.result];
    enum type type = step.rule.type;
    if (enclosure->span) {
        bool is_read_as_bits = type != enclosure->span_types[step.immediate];
        enclosure->loops->fill(is_read_as_bits ? ball_unknown() : enclosure->span[step.immediate],
                               1, result);
        return;
    }
    const void *plane = enclosure->input_planes[step.immediate];
    union lane_plane moved;
    for (size_t slot = 0; enclosure->has_moved_lanes && slot < count; slot++)
        plane_set(type, &moved, slot, plane_get(type, plane, enclosure->lane_of_slot[slot]));
    enclosure->loops->load(type, enclosure->has_moved_lanes ? &moved : plane, count, result);
}

/* An instruction that is not of SIGNATURE_STRUCTURE. */
static void execute(struct enclosure *enclosure, struct instruction step, size_t count)
{
    struct strip *registers = enclosure->registers;
    step.rule.operand_is_double &= !enclosure->span;
    if (enclosure->covariance && op_is_leaf(step.rule.op))
        covariance_note_change(enclosure->covariance, step.result);
    if (step.rule.op == OP_INPUT)
        load_input(enclosure, step, count);
    else if (step.rule.op == OP_CONSTANT)
        enclosure->loops->fill(ball_of_bits(step.rule.type, step.immediate), count,
                               &registers[step.result]);
    else if (enclosure->covariance)
        covariance_apply(enclosure->covariance, &step, count);
    else if (enclosure->wide)
        wide_lanes_apply(enclosure->wide, &step, registers,
                         enclosure->has_moved_lanes ? enclosure->lane_of_slot : NULL, count);
    else
        enclosure->took_rare_rule[step.rule.op] |= enclosure->loops->apply(
            step.rule, &registers[step.operands[0]], &registers[step.operands[1]],
            &registers[step.operands[2]], count, &registers[step.result]);
}

static struct ball operand_at(const struct enclosure *enclosure, uint32_t node, unsigned operand,
                              size_t lane)
{
    uint32_t place = enclosure->program->instructions[node].operands[operand];
    return strip_get(&enclosure->registers[place], enclosure->slot_of_lane[lane]);
}

static struct strip *register_of(struct enclosure *enclosure, uint32_t node)
{
    return &enclosure->registers[enclosure->program->instructions[node].result];
}

static void fill_variable(struct enclosure *enclosure, uint32_t variable, size_t lane,
                          struct ball value)
{
    size_t length = node_length(&enclosure->program->tape->nodes[variable]);
    if (length == 0) {
        strip_set(register_of(enclosure, variable), enclosure->slot_of_lane[lane], value);
        return;
    }
    struct ball *memory = paths_memory(enclosure->paths, variable, 0);
    size_t stride = paths_lane_count(enclosure->paths);
    for (size_t k = 0; k < length; k++)
        memory[k * stride + lane] = value;
}

/* Only a STORE must spare the idle slots. */
static void access_scalar(struct enclosure *enclosure, uint32_t index, const struct lanes *lanes,
                          size_t slots)
{
    const struct node *node = &enclosure->program->tape->nodes[index];
    bool stores = node->op == OP_STORE;
    struct strip *to = register_of(enclosure, stores ? node->operands[0] : index);
    const struct strip *from = register_of(enclosure, node->operands[stores]);
    if (!stores || lanes->count == slots) {
        memcpy(to->head, from->head, slots * sizeof *to->head);
        memcpy(to->tail, from->tail, slots * sizeof *to->tail);
        memcpy(to->radius, from->radius, slots * sizeof *to->radius);
        return;
    }
    for (size_t i = 0, count = lanes->count; i < count; i++) {
        size_t slot = enclosure->slot_of_lane[lanes->of[i]];
        strip_set(to, slot, strip_get(from, slot));
    }
}

static void access_array(struct enclosure *enclosure, uint32_t index, const struct lanes *lanes)
{
    const struct node *nodes = enclosure->program->tape->nodes, *node = &nodes[index];
    const struct node *array = &nodes[node->operands[0]];
    struct ball *memory =
        array->op == OP_TABLE ? NULL : paths_memory(enclosure->paths, node->operands[0], 0);
    size_t stride = paths_lane_count(enclosure->paths);
    struct strip *result = register_of(enclosure, index);
    for (size_t i = 0; i < lanes->count; i++) {
        size_t lane = lanes->of[i], slot = enclosure->slot_of_lane[lane];
        struct ball at = ball_as_index(operand_at(enclosure, index, node->operand_count - 1, lane),
                                       node_length(array));
        size_t element = ball_is_absent(at) ? 0 : (size_t)at.head;
        if (node->op == OP_STORE && ball_is_absent(at))
            fill_variable(enclosure, node->operands[0], lane, at);
        else if (ball_is_absent(at))
            strip_set(result, slot, at);
        else if (!memory)
            strip_set(result, slot, ball_of_bits(array->type, array->table->bits[element]));
        else if (node->op == OP_STORE)
            memory[element * stride + lane] = operand_at(enclosure, index, 1, lane);
        else
            strip_set(result, slot, memory[element * stride + lane]);
    }
}

static void note_access(struct enclosure *enclosure, uint32_t index, const struct lanes *lanes,
                        size_t slots, bool is_scalar)
{
    const struct instruction *step = &enclosure->program->instructions[index];
    bool stores = step->rule.op == OP_STORE,
         spares_slots = stores && lanes->count < enclosure->lane_count;
    bool is_chosen[STRIP_POINTS] = {false};
    for (size_t i = 0; spares_slots && i < lanes->count; i++)
        is_chosen[enclosure->slot_of_lane[lanes->of[i]]] = true;
    if (is_scalar)
        covariance_note_copy(enclosure->covariance, stores ? step->operands[0] : step->result,
                             step->operands[stores], slots, spares_slots ? is_chosen : NULL);
    else if (!stores)
        covariance_note_change(enclosure->covariance, step->result);
}

static void access_memory(struct enclosure *enclosure, uint32_t index, const struct lanes *lanes,
                          size_t slots)
{
    const struct node *nodes = enclosure->program->tape->nodes, *node = &nodes[index];
    bool is_scalar = node_length(node->op == OP_VARIABLE ? node : &nodes[node->operands[0]]) == 0;
    if (is_scalar)
        access_scalar(enclosure, index, lanes, slots);
    else if (node->op != OP_VARIABLE)
        access_array(enclosure, index, lanes);
    else
        for (size_t i = 0; i < lanes->count; i++)
            fill_variable(enclosure, index, lanes->of[i],
                          operand_at(enclosure, index, 0, lanes->of[i]));
    if (enclosure->covariance)
        note_access(enclosure, index, lanes, slots, is_scalar);
}

static void move_to_first_slots(struct enclosure *enclosure, const struct lanes *lanes)
{
    bool is_taken[STRIP_POINTS] = {false};
    for (size_t i = 0; i < lanes->count; i++)
        is_taken[enclosure->slot_of_lane[lanes->of[i]]] = true;
    uint8_t from[STRIP_POINTS], to[STRIP_POINTS];
    size_t swaps = 0;
    for (size_t i = 0, spare = 0; i < lanes->count; i++) {
        uint8_t lane = lanes->of[i], slot = enclosure->slot_of_lane[lane];
        if (slot < lanes->count)
            continue;
        while (is_taken[spare])
            spare++;
        uint8_t other = enclosure->lane_of_slot[spare];
        from[swaps] = enclosure->slot_of_lane[other] = slot;
        to[swaps++] = enclosure->slot_of_lane[lane] = (uint8_t)spare;
        enclosure->lane_of_slot[slot] = other;
        enclosure->lane_of_slot[spare++] = lane;
    }
    for (uint32_t place = 0; place < enclosure->program->register_count; place++) {
        struct strip *strip = &enclosure->registers[place];
        for (size_t k = 0; k < swaps; k++) {
            struct ball displaced = strip_get(strip, to[k]);
            strip_set(strip, to[k], strip_get(strip, from[k]));
            strip_set(strip, from[k], displaced);
        }
    }
    if (enclosure->covariance)
        covariance_note_swaps(enclosure->covariance, from, to, swaps);
    enclosure->has_moved_lanes = true;
}

/* How many slots so many ops must be computed in. The lanes move once idle slots have cost as much
 * as moving does, which is never more than twice what the best choice would have cost. */
static size_t slots_for(struct enclosure *enclosure, const struct lanes *lanes, size_t op_count)
{
    size_t slots = 0, swaps = 0;
    for (size_t i = 0; i < lanes->count; i++) {
        size_t slot = enclosure->slot_of_lane[lanes->of[i]];
        slots = MAX(slots, slot + 1);
        swaps += slot >= lanes->count;
    }
    size_t idle = strip_padded(slots) - strip_padded(lanes->count);
    enclosure->idle_work += idle * op_count;
    if (idle == 0 || enclosure->idle_work < swaps * enclosure->program->register_count * SWAP_COST)
        return slots;
    enclosure->idle_work = 0;
    move_to_first_slots(enclosure, lanes);
    return lanes->count;
}

static void run_nodes(void *context, uint32_t first, uint32_t end, const struct lanes *lanes)
{
    struct enclosure *enclosure = context;
    size_t slots = slots_for(enclosure, lanes, end - first);
    for (uint32_t i = first; i < end; i++) {
        const struct instruction *step = &enclosure->program->instructions[i];
        enum op op = step->rule.op;
        if (op == OP_VARIABLE || op == OP_LOAD || op == OP_STORE)
            access_memory(enclosure, i, lanes, slots);
        else if (op != OP_TABLE)
            execute(enclosure, *step, slots);
    }
}

static void test_condition(void *context, uint32_t branch, const struct lanes *lanes, uint8_t *ways)
{
    const struct enclosure *enclosure = context;
    const struct strip *conditions =
        &enclosure->registers[enclosure->program->instructions[branch].operands[0]];
    for (size_t i = 0, count = lanes->count; i < count; i++) {
        size_t lane = lanes->of[i];
        struct ball condition = strip_get(conditions, enclosure->slot_of_lane[lane]);
        if (ball_is_absent(condition))
            ways[lane] = ball_is(condition, ABSENT_UNDEFINED) ? WAY_UNDEFINED : WAY_UNKNOWN;
        else
            ways[lane] = condition.head > 0 ? WAY_TRUE : WAY_FALSE;
    }
}

static void lose_variable(void *context, uint32_t variable, uint32_t branch,
                          const struct lanes *lanes)
{
    for (size_t i = 0; i < lanes->count; i++)
        fill_variable(context, variable, lanes->of[i],
                      operand_at(context, branch, 0, lanes->of[i]));
}

/* Flags the lanes at which an input is least, greatest and nearest to zero. */
static void flag_extremes(enum type type, const void *plane, const struct lanes *lanes,
                          bool *is_flagged)
{
    for (int measure = 0; measure < 3; measure++) {
        size_t best = lanes->of[0];
        double least = UNBOUNDED;
        for (size_t i = 0; i < lanes->count; i++) {
            double x = ball_of_bits(type, plane_get(type, plane, lanes->of[i])).head;
            x = measure == 0 ? x : measure == 1 ? -x : fabs(x);
            best = x < least ? lanes->of[i] : best;
            least = lesser(x, least);
        }
        is_flagged[best] = true;
    }
}

/* A whole strip takes long to reach the limit, and one unfinished point already keeps a row from
 * passing. So a few lanes run first, and the rest only if one of those finishes. */
static bool probes_are_unfinished(void *context, const struct lanes *lanes)
{
    struct enclosure *enclosure = context;
    if (enclosure->is_prober || enclosure->wide || lanes->count <= 2 * LEAST_PROBES)
        return false;
    const struct tape *tape = enclosure->program->tape;
    bool is_probe[STRIP_POINTS] = {false};
    for (uint32_t k = 0; k < tape->input_count; k++)
        flag_extremes(tape->inputs[k].type, enclosure->input_planes[k], lanes, is_probe);
    for (size_t k = 1; k < LEAST_PROBES - 2; k++)
        is_probe[lanes->of[k * lanes->count / (LEAST_PROBES - 2)]] = true;

    uint8_t is_skipped[STRIP_POINTS];
    size_t count = 0;
    for (size_t lane = 0; lane < STRIP_POINTS; lane++) {
        is_skipped[lane] = !is_probe[lane];
        count = is_probe[lane] ? lane + 1 : count;
    }
    if (!enclosure->prober)
        enclosure->prober = enclosure_create(enclosure->program, enclosure->isa);
    enclosure->prober->is_prober = true;
    enclosure_run_except(enclosure->prober, enclosure->input_planes, count, is_skipped);
    for (size_t lane = 0; lane < count; lane++)
        if (enclosure->prober->endings[lane] != ENDING_UNFINISHED)
            return false;
    return true;
}

static const struct path_hooks hooks = {
    .run = run_nodes,
    .test = test_condition,
    .lose = lose_variable,
    .gives_up = probes_are_unfinished,
};

struct enclosure *enclosure_create(const struct ball_program *program, enum isa isa)
{
    const struct tape *tape = program->tape;
    size_t strips = program->register_count + (tape ? tape->output_count : 0);
    size_t size = sizeof(struct enclosure) + strips * sizeof(struct strip);
    /* An idle slot is computed from whatever it holds, which must be a ball. */
    struct enclosure *enclosure =
        (tape ? g_aligned_alloc0 : g_aligned_alloc)(1, size, _Alignof(struct enclosure));
    *enclosure = (struct enclosure){.program = program, .isa = isa, .loops = strip_loops_for(isa)};
    if (program->tracks_covariance)
        enclosure->covariance =
            covariance_create(enclosure->loops, enclosure->registers, program->register_count);
    if (tape)
        enclosure->paths = paths_create(tape, &hooks, enclosure, STRIP_POINTS, sizeof(struct ball));
    return enclosure;
}

void enclosure_destroy(struct enclosure *enclosure)
{
    if (!enclosure)
        return;
    enclosure_destroy(enclosure->prober);
    wide_lanes_destroy(enclosure->wide);
    paths_destroy(enclosure->paths);
    covariance_destroy(enclosure->covariance);
    g_aligned_free(enclosure);
}

static void set_absent(struct enclosure *enclosure, size_t lane, enum absence why)
{
    struct strip *outputs = &enclosure->registers[enclosure->program->register_count];
    for (uint32_t k = 0; k < enclosure->program->tape->output_count; k++)
        strip_set(&outputs[k], lane, ball_absent(why));
}

/* The count points from first, whose inputs are where the enclosure's planes start. */
static void run_regions(struct enclosure *enclosure, size_t first, size_t count,
                        const uint8_t *is_skipped)
{
    for (size_t lane = 0; lane < count; lane++)
        enclosure->slot_of_lane[lane] = enclosure->lane_of_slot[lane] = (uint8_t)lane;
    enclosure->has_moved_lanes = false;
    enclosure->idle_work = 0;
    if (enclosure->covariance)
        covariance_start(enclosure->covariance);
    struct lanes lanes = lanes_below(count, is_skipped);
    enclosure->lane_count = lanes.count;
    const uint8_t *endings = paths_run(enclosure->paths, &lanes, 0);

    const struct ball_program *program = enclosure->program;
    for (uint32_t k = 0; k < program->tape->output_count; k++) {
        const struct strip *by_slot = &enclosure->registers[program->output_registers[k]];
        for (size_t lane = 0; lane < count; lane++)
            strip_set(&enclosure->registers[program->register_count + k], first + lane,
                      strip_get(by_slot, enclosure->slot_of_lane[lane]));
    }
    for (size_t lane = 0; lane < count; lane++) {
        enum ending ending = is_skipped && is_skipped[lane] ? ENDING_UNFINISHED : endings[lane];
        enclosure->endings[first + lane] = ending;
        if (ending != ENDING_FINISHED)
            set_absent(enclosure, first + lane,
                       ending == ENDING_UNKNOWN ? ABSENT_UNKNOWN : ABSENT_UNFINISHED);
    }
}

static void run_straight(struct enclosure *enclosure, size_t count)
{
    if (enclosure->covariance)
        covariance_start(enclosure->covariance);
    for (uint32_t i = 0; i < enclosure->program->instruction_count; i++)
        if (enclosure->program->instructions[i].outputs & ~enclosure->unwanted_outputs)
            execute(enclosure, enclosure->program->instructions[i], count);
}

void enclosure_run_except(struct enclosure *enclosure, const void *const *input_planes,
                          size_t count, const uint8_t *is_skipped)
{
    const struct tape *tape = enclosure->program->tape;
    const void *planes[TAPE_MAX_INPUTS];
    enclosure->span = NULL;
    enclosure->input_planes = tape ? planes : input_planes;
    if (!tape)
        run_straight(enclosure, count);
    for (size_t first = 0; tape && first < count; first += paths_lane_count(enclosure->paths)) {
        for (uint32_t k = 0; k < tape->input_count; k++)
            planes[k] = plane_from(tape->inputs[k].type, input_planes[k], first);
        run_regions(enclosure, first, MIN(count - first, paths_lane_count(enclosure->paths)),
                    is_skipped ? is_skipped + first : NULL);
    }
    enclosure->input_planes = NULL;
}

void enclosure_run(struct enclosure *enclosure, const void *const *input_planes, size_t count)
{
    enclosure_run_except(enclosure, input_planes, count, NULL);
}

void enclosure_run_without_covariance(struct enclosure *enclosure, const void *const *input_planes,
                                      size_t count)
{
    struct covariance *covariance = g_steal_pointer(&enclosure->covariance);
    enclosure_run(enclosure, input_planes, count);
    enclosure->covariance = covariance;
}

void enclosure_run_output(struct enclosure *enclosure, const void *const *input_planes,
                          size_t count, uint32_t output)
{
    enclosure->unwanted_outputs = ~((uint64_t)1 << output);
    enclosure_run(enclosure, input_planes, count);
    enclosure->unwanted_outputs = 0;
}

/* Returns whether any of the results says something of its value. */
static bool run_wide_lanes(struct enclosure *enclosure, const void *const *input_planes,
                           size_t first, size_t count, uint32_t output, struct scaled_ball *results)
{
    const struct ball_program *program = enclosure->program;
    const void *planes[TAPE_MAX_INPUTS] = {0};
    wide_lanes_start(enclosure->wide);
    /* An idle slot must not refer to a wide ball of the last run. */
    for (uint32_t place = 0; enclosure->paths && place < program->register_count; place++)
        enclosure->loops->fill(ball_exact(0.0), WIDE_MOST_LANES, &enclosure->registers[place]);
    for (uint32_t k = 0; k < program->input_count; k++) {
        planes[k] = plane_from(program->input_types[k], input_planes[k], first);
        wide_lanes_note_input(enclosure->wide, program->input_types[k], planes[k], count);
    }
    enclosure_run_output(enclosure, planes, count, output);
    bool says_something = false;
    for (size_t i = 0; i < count; i++) {
        struct ball held = strip_get(enclosure_output(enclosure, output), i);
        results[first + i] = wide_lanes_result(enclosure->wide, held);
        struct ball ball = results[first + i].ball;
        says_something |= ball_is_plain(ball) && ball_has_sign(ball);
    }
    return says_something;
}

void enclosure_run_wide(struct enclosure *enclosure, const void *const *input_planes, size_t count,
                        uint32_t output, const gint *stop, struct scaled_ball *results)
{
    if (!enclosure->wide)
        enclosure->wide = wide_lanes_create(enclosure->loops);
    g_clear_pointer(&enclosure->covariance, covariance_destroy);
    size_t most =
        CLAMP(WIDE_MOST_BALLS / enclosure->program->instruction_count, 1, WIDE_MOST_LANES);
    if (enclosure->paths)
        most = MIN(most, paths_lane_count(enclosure->paths));
    /* A loop that is too long for some points is likely to be so for their neighbours. */
    size_t done = 0;
    for (bool is_useful = true; is_useful && done < count && !(stop && g_atomic_int_get(stop));
         done += MIN(count - done, most))
        is_useful = run_wide_lanes(enclosure, input_planes, done, MIN(count - done, most), output,
                                   results) ||
                    !wide_lanes_are_spent(enclosure->wide);
    for (; done < count; done++)
        results[done] = (struct scaled_ball){ball_unknown(), 0};
}

void enclosure_run_span(struct enclosure *enclosure, const struct ball *inputs,
                        const enum type *input_types)
{
    enclosure->span = inputs;
    enclosure->span_types = input_types;
    if (enclosure->paths)
        run_regions(enclosure, 0, 1, NULL);
    else
        run_straight(enclosure, 1);
}

const struct strip *enclosure_output(const struct enclosure *enclosure, uint32_t output)
{
    const struct ball_program *program = enclosure->program;
    return &enclosure->registers[program->tape ? program->register_count + output
                                               : program->output_registers[output]];
}

enum ending enclosure_ending(const struct enclosure *enclosure, size_t lane)
{
    return enclosure->endings[lane];
}

void enclosure_set_unfinished(struct enclosure *enclosure, size_t lane)
{
    enclosure->endings[lane] = ENDING_UNFINISHED;
    set_absent(enclosure, lane, ABSENT_UNFINISHED);
}

/* struct backend's contract, on each device of cc, opencl and cuda. */
#include "backends/backend.h"
#include "backends/registry.h"
#include "core/ir/plane.h"
#include "tests/unit/backends/devices.h"
#include "tests/unit/backends/op_samples.h"

/* Each number type as an input, passed through opaque to an output. */
static struct tape *echo_tape(unsigned types)
{
    struct tape *tape = tape_create();
    for (enum type type = 0; type < TYPE_BOOL; type++)
        if (types & TYPE_BIT(type))
            tape_add_output(tape, "y", APPLY(tape, OP_OPAQUE, tape_add_input(tape, "x", type)));
    return tape;
}

static uint64_t echoed_bits(const struct tape *tape, const struct launch *launch, uint32_t k,
                            uint32_t lane)
{
    enum type type = tape->inputs[k].type;
    return launch->ramp_inputs >> k & 1 ? ramp_bits(type, launch->ramps[k], lane)
                                        : (lane + k) * 0x9e3779b97f4a7c15 & type_mask(type);
}

static void check_inputs(struct fixture *fixture)
{
    struct kernel kernel = compile(fixture, echo_tape(fixture->types));
    const struct tape *tape = kernel.tape;
    struct launch launches[SLOT_COUNT];
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        struct launch *launch = &launches[slot];
        *launch = (struct launch){.count = 700, .stride = 768, .ramp_inputs = slot ? 0x333 : 0xccc};
        for (uint32_t k = 0; k < tape->input_count; k++) {
            /* These carry and borrow across the 32-bit halves. */
            launch->ramps[k] =
                (struct ramp){k % 2 ? 0x8000000100000010 : 0x1fffffff0, k % 2 ? -1 : 1, k % 3};
            void *plane = plane_of(slot_inputs(&fixture->slots, slot), tape->inputs, k, 768);
            for (uint32_t lane = 0; lane < launch->stride; lane++)
                plane_set(tape->inputs[k].type, plane, lane,
                          launch->ramp_inputs >> k & 1 ? 0 : echoed_bits(tape, launch, k, lane));
        }
        assert_ok(fixture,
                  fixture->backend->submit(fixture->device, slot, &kernel, launch, &fixture->err));
    }
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        finish(fixture, slot, STATUS_OK);
        for (uint32_t k = 0; k < tape->output_count; k++) {
            void *plane = plane_of(slot_outputs(&fixture->slots, slot), tape->outputs, k, 768);
            for (uint32_t lane = 0; lane < launches[slot].count; lane++)
                assert_int_equal(plane_get(tape->outputs[k].type, plane, lane),
                                 echoed_bits(tape, &launches[slot], k, lane));
        }
    }
    discard(fixture, &kernel);
}

static const struct launch one_point = {.count = 1, .stride = 256, .poison = POISON};

static void check_constants(struct fixture *fixture)
{
    const enum type types[] = {TYPE_F16, TYPE_F32, TYPE_F64, TYPE_I8, TYPE_I32, TYPE_I64, TYPE_U64};
    struct kernel kernels[G_N_ELEMENTS(types)] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        kernels[i].tape = sample_constants(types[i]);
    fixture->backend->compile(fixture->device, kernels, G_N_ELEMENTS(types));
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        const struct tape *tape = kernels[i].tape;
        bool is_supported = fixture->types & TYPE_BIT(types[i]);
        assert_int_equal(kernels[i].status, is_supported ? STATUS_OK : STATUS_UNSUPPORTED);
        if (is_supported)
            finish(fixture, 0,
                   fixture->backend->submit(fixture->device, 0, &kernels[i], &one_point,
                                            &fixture->err));
        for (uint32_t k = 0; is_supported && k < tape->output_count; k++) {
            void *plane = plane_of(slot_outputs(&fixture->slots, 0), tape->outputs, k, 256);
            assert_int_equal(plane_get(types[i], plane, 0),
                             tape->nodes[tape->outputs[k].node].immediate);
        }
        discard(fixture, &kernels[i]);
    }
}

/* Each thread copies one output, counting back from the last, to the start of the buffer. */
static const char opencl_judge[] =
    "struct at { ulong first; uint count, rest[CHARS / 4 - 3]; };\n"
    "kernel void idle(void) {}\n"
    "kernel void reverse(struct at at, global uint *words)\n"
    "{ words[get_global_id(0)] = words[2 * at.count - 1 - get_global_id(0)]; }\n";
static const char cuda_judge[] =
    "struct at { unsigned long long first; unsigned count, rest[CHARS / 4 - 3]; };\n"
    "extern \"C\" __global__ void idle() {}\n"
    "extern \"C\" __global__ void reverse(at at, unsigned *words)\n"
    "{ int i = blockIdx.x * 64 + threadIdx.x; words[i] = words[2 * at.count - 1 - i]; }\n";

static void check_device_judging(struct fixture *fixture)
{
    const struct backend *backend = fixture->backend;
    struct error *err = &fixture->err;
    struct kernel kernel = compile(fixture, echo_tape(TYPE_BIT(TYPE_U32)));
    char *names[] = {"idle", "reverse", NULL};
    void *codes[JUDGE_ENTRY_COUNT] = {0};
    assert_int_equal(backend->compile_judge(fixture->device, "nonsense", names, codes, err),
                     STATUS_FAILED);
    assert_non_null(strstr(err->message, "nonsense"));
    g_autofree char *source = g_strdup_printf("#define CHARS %zu\n%s", sizeof(struct judge_launch),
                                              backend == &cuda_backend ? cuda_judge : opencl_judge);
    assert_ok(fixture, backend->compile_judge(fixture->device, source, names, codes, err));

    const uint32_t *words = (const uint32_t *)slot_outputs(&fixture->slots, 1);
    for (uint32_t count = 1 << 18; count <= 1 << 19; count *= 2) {
        struct device_buffer buffer = {MEMORY_PRIVATE, .bytes = 8 * (size_t)count};
        assert_ok(fixture, backend->attach(fixture->device, 1, buffer, err));
        struct judge_order order = {.launch.launch = {.count = count, .stride = count},
                                    .is_upload = true,
                                    .piece_count = 2,
                                    .pieces = {{4 * (count - 2), 8}, {4000, 4}}};
        memcpy(slot_inputs(&fixture->slots, 1), (uint32_t[]){count, 8, 9}, 12);
        finish(fixture, 1, backend->submit_judge(fixture->device, 1, codes, &order, err));
        finish(fixture, 1,
               backend->submit_attached(fixture->device, 1, &kernel, &order.launch.launch,
                                        4 * count, err));
        order = (struct judge_order){.launch = order.launch,
                                     .entries[1] = {2, 64},
                                     .piece_count = 2,
                                     .pieces = {{0, 8}, {4 * count + 4000, 4}}};
        finish(fixture, 1, backend->submit_judge(fixture->device, 1, codes, &order, err));
        assert_memory_equal(words, ((uint32_t[]){8, count, 9}), 12);
    }
    backend->release(fixture->device, codes[0]);
    backend->release(fixture->device, codes[1]);
    discard(fixture, &kernel);
}

/* The flags break sin alone. */
static void check_bisection(struct fixture *fixture)
{
    const enum op ops[] = {OP_ADD, OP_SIN, OP_MUL};
    struct kernel kernels[G_N_ELEMENTS(ops)] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++) {
        struct tape *tape = sample_tape(ops[i], TYPE_F32, ON_ANY);
        tape->outputs[0].name = ops[i] == OP_SIN ? "broken" : "value";
        kernels[i].tape = tape;
    }
    fixture->backend->compile(fixture->device, kernels, G_N_ELEMENTS(ops));
    for (size_t i = 0; i < G_N_ELEMENTS(ops); i++) {
        assert_int_equal(kernels[i].status, ops[i] == OP_SIN ? STATUS_FAILED : STATUS_OK);
        assert_true(ops[i] == OP_SIN ? strstr(kernels[i].reason, "error") : kernels[i].code);
        discard(fixture, &kernels[i]);
    }
}

static void inputs_arrive_whole(void **target)
{
    on_each_device(*target, "", check_inputs);
}

static void constants_keep_their_bits(void **target)
{
    on_each_device(*target, "", check_constants);
}

static void judge_kernels_see_the_outputs(void **target)
{
    on_each_device(*target, "", check_device_judging);
}

static void one_bad_kernel_fails_alone(void **target)
{
    on_each_device(*target, "-Dout_broken=1", check_bisection);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON("cc", inputs_arrive_whole),
        ON("cc/x8", inputs_arrive_whole),
        ON("opencl", inputs_arrive_whole),
        ON("opencl/x16", inputs_arrive_whole),
        ON("cuda", inputs_arrive_whole),
        ON("cc", constants_keep_their_bits),
        ON("opencl", constants_keep_their_bits),
        ON("opencl/x2", constants_keep_their_bits),
        ON("cuda", constants_keep_their_bits),
        ON("opencl", judge_kernels_see_the_outputs),
        ON("cuda", judge_kernels_see_the_outputs),
        ON("cc", one_bad_kernel_fails_alone),
        ON("opencl", one_bad_kernel_fails_alone),
        ON("cuda", one_bad_kernel_fails_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

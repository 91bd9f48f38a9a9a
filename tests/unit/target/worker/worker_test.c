/* Real worker processes, on the faulty backend. Every kernel adds 1 to a u32. */
#include "core/target/target.h"
#include "core/target/worker/protocol.h"
#include "tests/faulty/faulty.h"
#include "tests/unit/support/testing.h"

#include <stdio.h>
#include <sys/wait.h>

enum {
    SLOTS = 16,
    POINTS = 1000,
    STRIDE = 1024,
    POLL_TRIES = 3000,
    POLL_MICROSECONDS = 10000,
};
static const double PATIENT = 60, IMPATIENT = 1;

static struct worker *worker;
static const struct worker_facts *facts;
static struct tape *innocent_tape, *victim_tape;
static GPtrArray *kernels;
static struct error err;
static char *log_path, *release_path;

#define assert_contains(text, part)                                                                \
    if (!strstr(text, part))                                                                       \
    fail_msg("\"%s\" lacks \"%s\"", text, part)

static struct tape *successor_tape(const char *output, unsigned dead_nodes)
{
    struct tape *tape = tape_create();
    uint32_t x = tape_add_input(tape, "x", TYPE_U32), sum = 0;
    struct node add = {
        .op = OP_ADD, .operand_count = 2, .operands = {x, tape_add_constant(tape, TYPE_U32, 1)}};
    for (unsigned i = 0; i <= dead_nodes; i++)
        assert_int_equal(tape_append(tape, add, &sum, &err), STATUS_OK);
    tape_add_output(tape, output, sum);
    return tape;
}

static enum status try_start(const char *device, double timeout_seconds)
{
    struct target target = {.backend = "faulty"};
    g_strlcpy(target.device, device, sizeof target.device);
    worker = worker_start(&target, &(struct worker_options){SLOTS, 1 << 16, 1, timeout_seconds});
    return worker_ready(worker, &facts, &err);
}

static void start(const char *device, double timeout_seconds)
{
    assert_int_equal(try_start(device, timeout_seconds), STATUS_OK);
}

static int stop(void **state G_GNUC_UNUSED)
{
    while (kernels->len)
        worker_release(worker, g_ptr_array_steal_index(kernels, 0));
    worker_destroy(g_steal_pointer(&worker));
    remove(log_path);
    remove(release_path);
    return 0;
}

static struct worker_kernel *compile(const struct tape *tape)
{
    struct target_program program = {.tape = tape};
    worker_compile(worker, &(struct target_program *){&program}, 1);
    assert_int_equal(program.status, STATUS_OK);
    assert_string_equal(program.source, tape->outputs[0].name);
    g_free(program.source);
    g_ptr_array_add(kernels, program.kernel);
    return program.kernel;
}

static struct launch counting_from(uint32_t base)
{
    return (struct launch){
        .count = POINTS, .stride = STRIDE, .ramp_inputs = 1, .ramps = {{.base = base, .step = 1}}};
}

static void submit(unsigned slot, struct worker_kernel *kernel, uint32_t base)
{
    struct launch launch = counting_from(base);
    worker_submit(worker, slot, kernel, &launch);
}

static struct worker_kernel *compile_judge(void)
{
    struct target_program judge = {.judge_source = "a judge"};
    worker_compile(worker, &(struct target_program *){&judge}, 1);
    assert_int_equal(judge.status, STATUS_OK);
    g_ptr_array_add(kernels, judge.kernel);
    return judge.kernel;
}

static const uint32_t *outputs(unsigned slot)
{
    return (const uint32_t *)slot_outputs(worker_slots(worker), slot);
}

static bool is_right(unsigned slot, uint32_t base)
{
    struct error problem;
    bool right = worker_wait(worker, slot, &problem) == STATUS_OK;
    for (uint32_t lane = 0; lane < POINTS; lane++)
        right &= outputs(slot)[lane] == base + lane + 1;
    return right;
}

static void assert_fails(unsigned slot, const char *message)
{
    assert_int_equal(worker_wait(worker, slot, &err), STATUS_FAILED);
    assert_contains(err.message, message);
}

struct opening {
    unsigned count;
    pid_t pid;
    char scratch[PATH_MAX];
};

static struct opening last_opening(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents(log_path, &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    struct opening opening = {0};
    for (; lines[opening.count] && lines[opening.count + 1]; opening.count++) {
        char *rest;
        opening.pid = (pid_t)strtol(lines[opening.count], &rest, 10);
        g_strlcpy(opening.scratch, rest + 1, sizeof opening.scratch);
    }
    return opening;
}

static void await_openings(unsigned count)
{
    for (int tries = 0; tries < POLL_TRIES && last_opening().count < count; tries++)
        g_usleep(POLL_MICROSECONDS);
    assert_int_equal(last_opening().count, count);
}

static void assert_vanishes(const char *path)
{
    for (int tries = 0; tries < POLL_TRIES && g_file_test(path, G_FILE_TEST_EXISTS); tries++)
        g_usleep(POLL_MICROSECONDS);
    assert_false(g_file_test(path, G_FILE_TEST_EXISTS));
}

/* A zombie counts as dead. */
static void assert_dies(struct opening opening)
{
    g_autofree char *executable = g_strdup_printf("/proc/%d/exe", opening.pid);
    assert_vanishes(executable);
    assert_vanishes(opening.scratch);
}

static const char *device_name(unsigned index)
{
    return g_array_index(facts->devices, struct device_info, index).name;
}

static void listing_puts_hardware_first_and_opens_nothing(void **state G_GNUC_UNUSED)
{
    worker = worker_start_listing(&faulty_backend, PATIENT);
    assert_int_equal(worker_ready(worker, &facts, &err), STATUS_OK);
    assert_string_equal(device_name(0), "one-ulp");
    assert_string_equal(device_name(facts->devices->len - 1), "healthy");
    assert_int_equal(last_opening().count, 0);
}

static void devices_are_chosen_by_index_or_name(void **state)
{
    const char *choices[][2] = {{"", "one-ulp"}, {"2", "writes-half"}, {"EALTH", "healthy"}};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        start(choices[i][0], PATIENT);
        assert_string_equal(device_name(facts->opened.index), choices[i][1]);
        assert_int_equal((uintptr_t)worker_slots(worker)->memory % 65536, 0);
        stop(state);
    }
    assert_int_equal(try_start("99", PATIENT), STATUS_UNAVAILABLE);
    assert_contains(err.message, "no device \"99\"; it has faulty:0 (one-ulp), faulty:1");
    assert_string_equal(device_name(0), "one-ulp");
}

static void a_bad_start_is_reported(void **state)
{
    assert_int_equal(try_start("open-crash", PATIENT), STATUS_FAILED);
    assert_contains(err.message, "crashed while starting (Segmentation fault)");
    stop(state);
    assert_int_equal(try_start("open-hang", IMPATIENT), STATUS_FAILED);
    assert_contains(err.message, "--timeout");
}

static void *launch_many(void *slot_number)
{
    unsigned slot = GPOINTER_TO_UINT(slot_number);
    bool right = true;
    for (uint32_t round = 0; round < 200; round++) {
        submit(slot, kernels->pdata[0], round << 16 | slot);
        right &= is_right(slot, round << 16 | slot);
    }
    return GINT_TO_POINTER(right);
}

static void threads_get_their_own_results_through_a_kill(void **state G_GNUC_UNUSED)
{
    start("healthy", PATIENT);
    compile(innocent_tape);
    GThread *threads[SLOTS];
    for (unsigned slot = 0; slot < SLOTS; slot++)
        threads[slot] = g_thread_new(NULL, launch_many, GUINT_TO_POINTER(slot));
    kill(last_opening().pid, SIGKILL);
    for (unsigned slot = 0; slot < SLOTS; slot++)
        assert_true(g_thread_join(threads[slot]));
    assert_true(launch_many(0));
    assert_int_equal(last_opening().count, 2);
}

static void a_tape_larger_than_the_socket_arrives(void **state)
{
    struct tape *tape = successor_tape("value", 50000);
    start("healthy", PATIENT);
    submit(0, compile(tape), 7);
    assert_true(is_right(0, 7));
    stop(state);
    tape_destroy(tape);
}

static void only_the_guilty_kernel_fails(void **state)
{
    const char *faults[][2] = {
        {"run-crash", "crashed while running the kernel (Segmentation fault)"},
        {"run-exit", "exit code 0"},
        {"run-hang", "no answer in 1 s (--timeout"},
        {"sticky-error", "an illegal address"},
        {"writes-nothing", "wrote nothing"},
        {"writes-half", "part of its output unwritten"},
        {"never-copies", "wrote nothing"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        start(faults[i][0], strstr(faults[i][0], "hang") ? IMPATIENT : PATIENT);
        struct worker_kernel *innocent = compile(innocent_tape), *victim = compile(victim_tape);
        for (unsigned slot = 0; slot < 5; slot++)
            submit(slot, slot % 2 ? victim : innocent, slot);
        for (unsigned slot = 0; slot < 5; slot++)
            if (slot % 2)
                assert_fails(slot, faults[i][1]);
            else
                assert_true(is_right(slot, slot));

        unsigned openings = last_opening().count;
        submit(0, victim, 0);
        assert_fails(0, faults[i][1]);
        submit(0, innocent, 99);
        assert_true(is_right(0, 99));
        assert_int_equal(last_opening().count, openings);
        stop(state);
    }
}

static void a_hang_with_one_suspect_is_not_retried(void **state G_GNUC_UNUSED)
{
    start("run-hang", IMPATIENT);
    struct worker_kernel *victim = compile(victim_tape);
    for (unsigned slot = 0; slot < 3; slot++)
        submit(slot, victim, 0);
    for (unsigned slot = 0; slot < 3; slot++)
        assert_fails(slot, "hung while running the kernel");
    assert_int_equal(last_opening().count, 1);
}

static void a_stopped_process_is_replaced(void **state G_GNUC_UNUSED)
{
    start("healthy", IMPATIENT);
    struct worker_kernel *kernel = compile(innocent_tape);
    kill(last_opening().pid, SIGSTOP);
    waitpid(last_opening().pid, NULL, WUNTRACED);
    submit(0, kernel, 5);
    assert_true(is_right(0, 5));
    assert_int_equal(last_opening().count, 2);
}

static void time_in_the_queue_does_not_count(void **state G_GNUC_UNUSED)
{
    assert_true(SLOTS * FAULTY_SLOW_MILLISECONDS > 1500 * IMPATIENT);
    start("slow", IMPATIENT);
    struct worker_kernel *kernel = compile(victim_tape);
    for (unsigned slot = 0; slot < SLOTS; slot++)
        submit(slot, kernel, slot);
    for (unsigned slot = 0; slot < SLOTS; slot++)
        assert_true(is_right(slot, slot));
    assert_int_equal(last_opening().count, 1);
}

static void one_kernel_of_a_batch_fails_alone(void **state)
{
    const char *faults[][2] = {
        {"compile-crash", "crashed while compiling"},
        {"compile-hang", "hung while compiling"},
        {"compile-error", "the compiler's log"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        start(faults[i][0], strstr(faults[i][0], "hang") ? IMPATIENT : PATIENT);
        struct target_program programs[7], *batch[7];
        for (unsigned k = 0; k < G_N_ELEMENTS(programs); k++) {
            programs[k] = (struct target_program){.tape = k == 4 ? victim_tape : innocent_tape};
            batch[k] = &programs[k];
        }
        worker_compile(worker, batch, G_N_ELEMENTS(batch));
        for (unsigned k = 0; k < G_N_ELEMENTS(programs); k++) {
            assert_int_equal(programs[k].status, k == 4 ? STATUS_FAILED : STATUS_OK);
            if (k == 4) {
                assert_null(programs[k].kernel);
                assert_contains(programs[k].reason, faults[i][1]);
            } else {
                submit(k, programs[k].kernel, k);
                assert_true(is_right(k, k));
            }
            worker_release(worker, programs[k].kernel);
            g_free(programs[k].reason);
            g_free(programs[k].source);
        }
        stop(state);
    }
}

static void a_sticky_error_does_not_fail_a_compile(void **state G_GNUC_UNUSED)
{
    start("sticky-error", PATIENT);
    submit(0, compile(victim_tape), 0);
    submit(1, compile(innocent_tape), 3);
    assert_fails(0, "an illegal address");
    assert_true(is_right(1, 3));
}

static void a_result_may_equal_the_poison(void **state G_GNUC_UNUSED)
{
    start("writes-nothing", PATIENT);
    struct worker_kernel *innocent = compile(innocent_tape), *victim = compile(victim_tape);
    /* A failed launch leaves the second poison. */
    submit(1, victim, 0);
    assert_fails(1, "wrote nothing");
    uint32_t poisons[] = {WORKER_POISON, outputs(1)[0]};
    assert_int_not_equal(poisons[0], poisons[1]);
    for (size_t i = 0; i < G_N_ELEMENTS(poisons); i++) {
        submit(0, innocent, poisons[i] - 1);
        assert_true(is_right(0, poisons[i] - 1));
        submit(0, innocent, poisons[i] - POINTS);
        assert_true(is_right(0, poisons[i] - POINTS));
    }
}

enum {
    OUTPUTS_OFFSET = 4 * STRIDE
};

static enum status launch_attached(struct worker_kernel *kernel, struct worker_buffer *buffer)
{
    struct launch launch = counting_from(100);
    worker_submit_attached(worker, 2, kernel, &launch, buffer, OUTPUTS_OFFSET);
    return worker_wait(worker, 2, &err);
}

/* Of the outputs at 10 and at 999. */
static enum status fetch(struct worker_kernel *judge, struct worker_buffer *buffer, bool begins)
{
    const struct judge_order order = {
        .begins_block = begins,
        .piece_count = 2,
        .pieces = {{OUTPUTS_OFFSET + 40, 4}, {OUTPUTS_OFFSET + 3996, 4}}};
    worker_submit_judge(worker, 2, judge, &order, buffer);
    return worker_wait(worker, 2, &err);
}

static void a_shared_buffer_outlives_its_process(void **state G_GNUC_UNUSED)
{
    start("run-crash", PATIENT);
    struct worker_kernel *judge = compile_judge(), *victim = compile(victim_tape);
    struct worker_buffer buffer = {{MEMORY_HOST, DEVICE_BUFFER_MULTIPLE, .file = -1}, .serial = 1};
    assert_int_equal(worker_export(worker, 2, &buffer, &err), STATUS_OK);
    assert_int_equal(launch_attached(compile(innocent_tape), &buffer), STATUS_OK);
    for (unsigned round = 1; round <= 2; round++) {
        assert_int_equal(fetch(judge, &buffer, false), STATUS_OK);
        assert_memory_equal(outputs(2), ((uint32_t[]){111, 1100}), 8);
        /* Each crash costs one process: the launch is neither tried again nor held against it. */
        assert_int_equal(last_opening().count, round);
        assert_int_equal(launch_attached(victim, &buffer), STATUS_FAILED);
        assert_contains(err.message, "crashed");
    }
    close(buffer.memory.file);
}

static void a_private_buffer_is_lost_with_its_process(void **state G_GNUC_UNUSED)
{
    start("run-crash", PATIENT);
    struct worker_kernel *judge = compile_judge(), *innocent = compile(innocent_tape);
    struct worker_buffer buffer = {{MEMORY_PRIVATE, DEVICE_BUFFER_MULTIPLE, .file = -1},
                                   .serial = 1};
    for (int round = 0; round < 2; round++) {
        assert_int_equal(fetch(judge, &buffer, true), STATUS_OK);
        assert_int_equal(launch_attached(innocent, &buffer), STATUS_OK);
        assert_int_equal(fetch(judge, &buffer, false), STATUS_OK);
        assert_memory_equal(outputs(2), ((uint32_t[]){111, 1100}), 8);

        submit(0, compile(victim_tape), 0);
        assert_fails(0, "crashed");
        submit(0, innocent, 0);
        assert_true(is_right(0, 0));
        assert_int_equal(fetch(judge, &buffer, false), STATUS_FAILED);
        assert_contains(err.message, "started again");
    }
}

static void a_restart_on_another_driver_is_refused(void **state G_GNUC_UNUSED)
{
    start("changeling", PATIENT);
    struct worker_kernel *innocent = compile(innocent_tape);
    submit(0, compile(victim_tape), 0);
    assert_fails(0, "different device or driver");
    submit(0, innocent, 0);
    assert_fails(0, "different device or driver");
}

static void *compile_blocked_judge_kernel(void *unused G_GNUC_UNUSED)
{
    struct target_program judge = {.judge_source = release_path};
    worker_compile(worker, &(struct target_program *){&judge}, 1);
    worker_release(worker, judge.kernel);
    g_free(judge.reason);
    return GINT_TO_POINTER(judge.kernel != NULL);
}

/* The first keeps the worker busy until that file exists, so the second goes to a helper. */
static void start_two_judge_kernels(GThread *threads[2])
{
    for (unsigned i = 0; i < 2; i++)
        threads[i] = g_thread_new(NULL, compile_blocked_judge_kernel, NULL);
    await_openings(2);
}

static void finish_two_judge_kernels(GThread *threads[2])
{
    assert_true(g_file_set_contents(release_path, "", 0, NULL));
    for (unsigned i = 0; i < 2; i++)
        assert_true(g_thread_join(threads[i]));
}

static void a_judge_kernel_that_must_wait_gets_a_compile_helper(void **state)
{
    const char *devices[] = {"serial", "exclusive"};
    for (size_t i = 0; i < G_N_ELEMENTS(devices); i++) {
        start(devices[i], PATIENT);
        struct worker_kernel *kernel = compile(innocent_tape);
        compile_judge();
        compile_judge();
        assert_int_equal(last_opening().count, 1);

        GThread *threads[2];
        start_two_judge_kernels(threads);
        finish_two_judge_kernels(threads);
        submit(0, kernel, 100);
        assert_true(is_right(0, 100));
        struct opening compile_helper = last_opening();
        assert_int_equal(compile_helper.count, 2);
        stop(state);
        assert_dies(compile_helper);
    }
}

static void an_idle_compile_helper_leaves(void **state G_GNUC_UNUSED)
{
    start("serial", 10);
    GThread *threads[2];
    start_two_judge_kernels(threads);
    finish_two_judge_kernels(threads);
    assert_dies(last_opening());
    submit(0, compile(innocent_tape), 7);
    assert_true(is_right(0, 7));
    assert_int_equal(last_opening().count, 2);
}

static void abandoning_reaches_the_compile_helpers(void **state G_GNUC_UNUSED)
{
    start("serial", 1e9);
    GThread *threads[2];
    start_two_judge_kernels(threads);
    worker_abandon(worker);
    for (unsigned i = 0; i < 2; i++)
        assert_false(g_thread_join(threads[i]));
}

static void a_worker_abandoned_as_it_starts_says_so(void **state)
{
    for (int round = 0; round < 20; round++) {
        worker = worker_start(&(struct target){.backend = "faulty", .device = "open-hang"},
                              &(struct worker_options){.timeout_seconds = 1e9});
        g_usleep(100 * round);
        worker_abandon(worker);
        assert_int_equal(worker_ready(worker, &facts, &err), STATUS_FAILED);
        assert_contains(err.message, "abandoned");
        stop(state);
    }
}

static void destroying_leaves_nothing_behind(void **state)
{
    /* If this waited for the driver, it would never end. */
    start(WORKER_EXITS_CLEANLY ? "healthy" : "close-hang", 1e9);
    struct opening opening = last_opening();
    assert_true(g_file_test(opening.scratch, G_FILE_TEST_IS_DIR));
    stop(state);
    assert_dies(opening);
}

static void a_hung_worker_dies_with_its_parent(void **state G_GNUC_UNUSED)
{
    GPid parent;
    assert_true(g_spawn_async(NULL, (char *[]){"/proc/self/exe", "--parent", NULL}, NULL,
                              G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &parent, NULL));
    await_openings(1);
    kill(parent, SIGKILL);
    waitpid(parent, NULL, 0);
    assert_dies(last_opening());
}

int main(int argc, char **argv)
{
    if (argc > 1 && g_str_equal(argv[1], WORKER_ARGUMENT))
        return worker_main(argc, argv);
    if (argc > 1)
        return try_start("open-hang", PATIENT);

    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    log_path = g_build_filename(folder, "log", NULL);
    release_path = g_build_filename(folder, "release", NULL);
    g_setenv("FAULTY_LOG", log_path, true);
    innocent_tape = successor_tape("value", 0);
    victim_tape = successor_tape("victim", 0);
    kernels = g_ptr_array_new();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(listing_puts_hardware_first_and_opens_nothing, stop),
        cmocka_unit_test_teardown(devices_are_chosen_by_index_or_name, stop),
        cmocka_unit_test_teardown(a_bad_start_is_reported, stop),
        cmocka_unit_test_teardown(threads_get_their_own_results_through_a_kill, stop),
        cmocka_unit_test_teardown(a_tape_larger_than_the_socket_arrives, stop),
        cmocka_unit_test_teardown(only_the_guilty_kernel_fails, stop),
        cmocka_unit_test_teardown(a_hang_with_one_suspect_is_not_retried, stop),
        cmocka_unit_test_teardown(a_stopped_process_is_replaced, stop),
        cmocka_unit_test_teardown(time_in_the_queue_does_not_count, stop),
        cmocka_unit_test_teardown(one_kernel_of_a_batch_fails_alone, stop),
        cmocka_unit_test_teardown(a_sticky_error_does_not_fail_a_compile, stop),
        cmocka_unit_test_teardown(a_result_may_equal_the_poison, stop),
        cmocka_unit_test_teardown(a_shared_buffer_outlives_its_process, stop),
        cmocka_unit_test_teardown(a_private_buffer_is_lost_with_its_process, stop),
        cmocka_unit_test_teardown(a_restart_on_another_driver_is_refused, stop),
        cmocka_unit_test_teardown(a_judge_kernel_that_must_wait_gets_a_compile_helper, stop),
        cmocka_unit_test_teardown(an_idle_compile_helper_leaves, stop),
        cmocka_unit_test_teardown(abandoning_reaches_the_compile_helpers, stop),
        cmocka_unit_test_teardown(a_worker_abandoned_as_it_starts_says_so, stop),
        cmocka_unit_test_teardown(destroying_leaves_nothing_behind, stop),
        cmocka_unit_test_teardown(a_hung_worker_dies_with_its_parent, stop),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove(folder);
    return failures;
}

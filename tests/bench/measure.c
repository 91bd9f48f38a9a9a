/* bench-measure COMMAND...: runs the command with its output on stderr, exits as it does, and
 * prints its wall time in seconds, its peak memory in MiB and its CPU seconds. Memory is resident
 * memory, summed over the command and its children, so what they share counts twice. */
#include <glib.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SAMPLE_MICROSECONDS = 50000
};

static pid_t command;
static atomic_long peak_kib;

static long status_number(const char *status, const char *label)
{
    const char *found = strstr(status, label);
    return found ? strtol(found + strlen(label), NULL, 10) : 0;
}

static long family_kib(void)
{
    long sum = 0;
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; (name = g_dir_read_name(processes));) {
        g_autofree char *path = g_build_filename("/proc", name, "status", NULL);
        g_autofree char *status = NULL;
        if (g_ascii_isdigit(*name) && g_file_get_contents(path, &status, NULL, NULL) &&
            (status_number(status, "\nPid:") == command ||
             status_number(status, "\nPPid:") == command))
            sum += status_number(status, "\nVmRSS:");
    }
    return sum;
}

static void *sample_memory(void *unused G_GNUC_UNUSED)
{
    for (;;) {
        g_usleep(SAMPLE_MICROSECONDS);
        long now = family_kib();
        if (now > peak_kib)
            peak_kib = now;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    /* So that the time of workers counts, even if the command does not wait for their end. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int64_t start = g_get_monotonic_time();
    int problem =
        argc > 1 ? posix_spawnp(&command, argv[1], &actions, NULL, argv + 1, environ) : EINVAL;
    posix_spawn_file_actions_destroy(&actions);
    if (problem) {
        fprintf(stderr, "bench-measure: cannot run the command: %s\n", g_strerror(problem));
        return 127;
    }
    g_thread_unref(g_thread_new("sampler", sample_memory, NULL));

    int status;
    struct rusage usage;
    wait4(command, &status, 0, &usage);
    double seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
    long own_kib = usage.ru_maxrss;
    while (wait(NULL) > 0)
        continue;
    getrusage(RUSAGE_CHILDREN, &usage);
    struct timeval busy;
    timeradd(&usage.ru_utime, &usage.ru_stime, &busy);
    printf("%.6f %.1f %.6f\n", seconds, (double)MAX(peak_kib, own_kib) / 1024,
           (double)busy.tv_sec + (double)busy.tv_usec / G_USEC_PER_SEC);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

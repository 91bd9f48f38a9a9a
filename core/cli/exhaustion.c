#include "core/cli/exhaustion.h"

#include "core/cli/command.h"

#include <errno.h>
#include <gmp.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void give_up(void)
{
    /* Never unlocked, so that only the first thread speaks. */
    flockfile(stderr);
    fputs("ulpscope: the system refused more memory or threads; give the job more, or lower -j or "
          "--points\n",
          stderr);
    _exit(EXIT_CODE_INCOMPLETE);
}

static void on_fatal_error(const char *domain, GLogLevelFlags level, const char *message,
                           void *context)
{
    if (strstr(message, "failed to allocate") || strstr(message, "creating thread"))
        give_up();
    g_log_default_handler(domain, level, message, context);
}

/* GLib's slices and locks abort without logging. */
static void on_abort(int number)
{
    if (errno == ENOMEM)
        give_up();
    raise(number);
}

static void *reallocate(void *block, size_t old_size G_GNUC_UNUSED, size_t size)
{
    return g_realloc(block, size);
}

void exhaustion_watch(void)
{
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION,
                      on_fatal_error, NULL);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort, .sa_flags = (int)SA_RESETHAND},
              NULL);
    mp_set_memory_functions(g_malloc, reallocate, NULL);
}

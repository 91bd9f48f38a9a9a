/* How compare and diff both end. */
#pragma once

#include "core/cli/command.h"
#include "core/fleet/findings.h"

struct conclusion {
    struct findings *findings;
    const char *verdict;
    bool has_diverged;
    /* Prints what comes before the verdict. */
    void (*print_tables)(const void *subject);
    const void *subject;
};

/* Publishes and frees the findings, and then prints. Without -o, they go to out/COMMAND. */
enum exit_code findings_conclude(const struct conclusion *conclusion,
                                 const struct options *options);

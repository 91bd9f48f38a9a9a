/* The folder that -o names. The caller frees each path. */
#pragma once

#include <glib.h>

/* out/NAME, after a scenario or a folder of them. */
char *out_path_default(const char *first_path);

/* pattern with {date} filled in, and {host} too unless host is NULL. */
char *out_path_expand(const char *pattern, const char *host);

/* Keeps a slip in a file's name, as in --junit *.lua, from costing the user that file. */
#pragma once

#include "core/base/error.h"

#include <stdbool.h>

/* Whether a plain file is there and starts with mark, as those of some kind that we write do. */
bool own_file_has_mark(const char *path, const char *mark);

/* Refuses a path at which a plain file holds anything else. kind is such as "an XML report". */
enum status own_file_check(const char *path, const char *mark, const char *kind, struct error *err);

/* A scratch file, and checks on what the readers make of it. */
#pragma once

#include "core/case/data/data.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

typedef enum status reader_fn(struct data_files *files, struct axis *axis, enum type type,
                              const char *path, const char *name, struct error *err);

extern char *fixture_path;
extern struct data_files *fixture_files; /* emptied when the file is written */

/* A group's set-up and tear-down. */
int fixture_create(void **state);
int fixture_remove(void **state);

void fixture_write(const void *bytes, gssize size);
void fixture_truncate(long size);
struct axis fixture_read(reader_fn *reader, enum type type, const char *name);

/* want is the values' texts, with a space between. */
void assert_reads(reader_fn *reader, enum type type, const char *name, const char *want);
void assert_refuses(reader_fn *reader, enum type type, const char *name, const char *message);

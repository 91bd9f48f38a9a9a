/* The CSV that ulpscope writes: RFC 4180, in a form that spreadsheets read as it was meant. It can
 * be read back in either style, also after a spreadsheet has saved it again. */
#pragma once

#include "core/base/error.h"
#include "core/ir/format.h"

#include <glib.h>

enum csv_style {
    CSV_STYLE_COMMA,
    CSV_STYLE_SEMICOLON, /* with decimal commas */
};

struct csv_writer {
    GString *text;
    enum csv_style style;
    bool row_is_open, has_non_ascii, has_begun;
};

/* header is NULL, or the first row's names joined by commas. */
struct csv_writer csv_begin(enum csv_style style, const char *header);

/* Returns the file's bytes, which the caller frees. */
GString *csv_end(struct csv_writer *csv);

/* For a file that is written in parts: completes text, which the caller then takes and empties.
 * If any part has text that is not ASCII, the first must. */
void csv_end_part(struct csv_writer *csv);

/* Any bytes, or NULL. They come out as valid UTF-8 that is no formula. */
void csv_add_text(struct csv_writer *csv, const char *text);

/* cell without the apostrophe that csv_add_text puts before a formula. */
const char *csv_unguarded(const char *cell);

void csv_add_empty(struct csv_writer *csv, unsigned cells);

/* A number that is already spelled, with a decimal point. */
void csv_add_number(struct csv_writer *csv, const char *number);
void csv_add_count(struct csv_writer *csv, uint64_t count);

/* The shortest decimal that reads back to figure; an empty cell for NaN. */
void csv_add_figure(struct csv_writer *csv, double figure);
void csv_add_bits(struct csv_writer *csv, enum type type, uint64_t bits);

/* "v550.120", which no spreadsheet shortens to 550.12; but "Mesa 22.3.6". */
void csv_add_version(struct csv_writer *csv, const char *version);

void csv_end_row(struct csv_writer *csv);

/* Any cell may also be empty. */
enum cell_kind {
    CELL_TEXT,    /* loses the apostrophe that kept it from being a formula */
    CELL_VERSION, /* comes out as csv_add_version spells it */
    CELL_NUMBER,  /* not negative; comes out with a decimal point */
    CELL_DIGEST,
    /* These two are in columns that earlier releases lack, and are NULL in their files. */
    CELL_LATER_NUMBER,
    CELL_LATER_TEXT,
};

struct csv_column {
    const char *name; /* NULL ends a list */
    size_t field;     /* the offset of a const char * in a record */
    enum cell_kind kind;
};

/* Appends a record for each row that is not blank. The cells are kept in texts. Columns are found
 * by name. A cell that is not of its column's kind is refused, never guessed at. */
enum status csv_read(const char *path, const struct csv_column *columns, GArray *records,
                     GStringChunk *texts, struct error *err);

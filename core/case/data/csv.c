/* Reads a named column of a user's CSV file, however a spreadsheet saved it. Each separator is
 * tried until one makes sense of the whole file, which is then kept so split. Every row below the
 * header that is not empty yields a value or an error, which keeps the columns of one file aligned.
 */
#include "core/base/csv.h"
#include "core/case/data/data.h"
#include "core/ir/type.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DIGITS "0123456789"
#define MINUS_SIGN "\xe2\x88\x92"

enum {
    MAX_FILE_MIB = 1024
};

/* Stores the file as UTF-8 with no byte-order mark. The caller frees it, even after a failure. */
static enum status load_text(const char *path, char **text, struct error *err)
{
    uint64_t file_size;
    if (file_check(path, &file_size, err) != STATUS_OK)
        return STATUS_BAD_INPUT;
    if (file_size > (uint64_t)MAX_FILE_MIB << 20)
        return error_set(err, STATUS_BAD_INPUT, "%s is over the limit of %d MiB; split it", path,
                         MAX_FILE_MIB);
    gsize size;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, text, &size, &error))
        return error_set(err, STATUS_BAD_INPUT, "%s", error->message);
    /* Excel's "Unicode Text" and PowerShell write UTF-16. */
    if (g_str_has_prefix(*text, "\xff\xfe") || g_str_has_prefix(*text, "\xfe\xff")) {
        g_autofree char *wide = *text;
        *text = g_convert(wide, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
    }
    if (!*text || strlen(*text) != size)
        return error_set(err, STATUS_BAD_INPUT, "%s is not text; save it as CSV in UTF-8", path);
    if (g_str_has_prefix(*text, BYTE_ORDER_MARK))
        memmove(*text, *text + strlen(BYTE_ORDER_MARK), size + 1 - strlen(BYTE_ORDER_MARK));
    return STATUS_OK;
}

enum mark {
    MARK_NONE,
    MARK_POINT,
    MARK_COMMA,
    MARK_COUNT,
};

static const char *after_sign(const char *cell)
{
    if (g_str_has_prefix(cell, MINUS_SIGN))
        return cell + strlen(MINUS_SIGN);
    return cell + (*cell == '-' || *cell == '+');
}

/* The decimal mark of a cell that looks like a number. It is doubtful if it could also be
 * separating thousands, as in 1,234. */
static enum mark cell_mark(const char *cell, bool *doubtful)
{
    const char *digits = after_sign(cell);
    const char *mark = digits + strspn(digits, DIGITS);
    *doubtful = false;
    if (*mark != '.' && *mark != ',')
        return MARK_NONE;
    size_t decimals = strspn(mark + 1, DIGITS);
    char next = mark[1 + decimals];
    if (next != '\0' && next != 'e' && next != 'E')
        return MARK_NONE;
    *doubtful = decimals == 3 && !next && mark > digits && mark - digits <= 3 && *digits != '0';
    return *mark == '.' ? MARK_POINT : MARK_COMMA;
}

/* 0 unless the cell is a whole number in hex. */
static int count_hex_digits(const char *cell)
{
    if (cell[0] != '0' || g_ascii_tolower(cell[1]) != 'x')
        return 0;
    size_t count = strspn(cell + 2, DIGITS "abcdefABCDEF");
    return cell[2 + count] == '\0' ? (int)MIN(count, 1000) : 0;
}

static char *explain_failure(const char *number, enum type type)
{
    uint64_t bits;
    if (*number == '\0')
        return g_strdup("is empty; fill it in or delete the row (write nan for NaN)");
    if (value_parse(TYPE_F64, number, &bits))
        return g_strdup_printf("is not an integer that %s can hold; correct it, or read the "
                               "column as another type",
                               type_name(type));
    return g_strdup("is not a number; write it like -1234.5 or 1e-6, with no unit or thousands "
                    "separator, or delete the row");
}

static bool has_nonzero_digit(const char *number)
{
    bool is_hex = strpbrk(number, "xX");
    return strcspn(number, is_hex ? "123456789abcdefABCDEF" : "123456789") <
           strcspn(number, is_hex ? "pP" : "eE");
}

/* Takes either mark as the decimal one. In a column of bits, 0x3f800000 is a bit pattern. Returns
 * NULL, or what is wrong and the fix, to follow the cell in a message; the caller frees it. */
static char *cell_read(const char *cell, enum type type, bool column_of_bits, uint64_t *bits)
{
    int hex_digits = count_hex_digits(cell);
    if (column_of_bits && hex_digits == type_hex_digits(type)) {
        *bits = g_ascii_strtoull(cell, NULL, 16);
        return *bits <= type_mask(type) ? NULL
                                        : g_strdup_printf("has more bits than %s", type_name(type));
    }
    if (hex_digits > 0 && type_is_float(type) && column_of_bits)
        return g_strdup_printf("has %d hex digits, but the bits of %s have %d; read the column as "
                               "the type that it holds",
                               hex_digits, type_name(type), type_hex_digits(type));
    if (hex_digits > 0 && type_is_float(type))
        return g_strdup("could be a number or a bit pattern; for bit patterns, end the column's "
                        "name with \"bits\", and for numbers, write decimals");

    g_autofree char *mended =
        g_str_has_prefix(cell, MINUS_SIGN) ? g_strconcat("-", after_sign(cell), NULL) : NULL;
    bool doubtful;
    if (strchr(cell, ',') && cell_mark(cell, &doubtful) == MARK_COMMA) {
        mended = mended ? mended : g_strdup(cell);
        *strchr(mended, ',') = '.';
    }
    const char *number = mended ? mended : cell;
    if (!value_parse(type, number, bits))
        return explain_failure(number, type);
    if (type_is_float(type) && isinf(float_to_double(type, *bits)) && strpbrk(number, DIGITS))
        return g_strdup_printf("is too large for %s; write inf, or read the column as a wider type",
                               type_name(type));
    if (type_is_float(type) && float_to_double(type, *bits) == 0 && has_nonzero_digit(number))
        return g_strdup_printf("is too small for %s; write 0, or read the column as a wider type",
                               type_name(type));
    return NULL;
}

/* The file, split at one separator. Its limit keeps all of these numbers within 32 bits. */

struct row {
    uint32_t first_cell, count, used, line, empty_rows_before; /* see struct csv_row */
    bool proves[MARK_COUNT];                                   /* by any of its cells */
};

struct sheet {
    char separator;
    GString *texts; /* the cells, each with its zero */
    GArray *starts; /* of each cell in texts, as uint32_t */
    GArray *rows;
    size_t open_quote_line;
};

static bool add_row(const struct csv_row *row, void *context)
{
    struct sheet *sheet = context;
    struct row kept = {sheet->starts->len, (uint32_t)row->count, (uint32_t)row->used,
                       (uint32_t)row->line, .empty_rows_before = (uint32_t)row->empty_rows_before};
    g_array_set_size(sheet->starts, kept.first_cell + kept.used);
    for (size_t i = 0; i < row->used; i++) {
        g_array_index(sheet->starts, uint32_t, kept.first_cell + i) = (uint32_t)sheet->texts->len;
        g_string_append_len(sheet->texts, row->cells[i], (gssize)strlen(row->cells[i]) + 1);
        bool doubtful;
        enum mark mark = cell_mark(row->cells[i], &doubtful);
        kept.proves[mark] |= !doubtful;
    }
    g_array_append_val(sheet->rows, kept);
    return true;
}

static struct sheet *sheet_create(const char *text, char separator)
{
    struct sheet *sheet = g_new(struct sheet, 1);
    *sheet =
        (struct sheet){separator, g_string_new(NULL), g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                       .rows = g_array_new(FALSE, FALSE, sizeof(struct row))};
    sheet->open_quote_line = csv_split(text, separator, CSV_MODE_LENIENT, add_row, sheet).line;
    return sheet;
}

static void sheet_destroy(void *pointer)
{
    struct sheet *sheet = pointer;
    g_string_free(sheet->texts, TRUE);
    g_array_unref(sheet->starts);
    g_array_unref(sheet->rows);
    g_free(sheet);
}

static size_t sheet_bytes(const struct sheet *sheet)
{
    return sheet->texts->len + sheet->starts->len * sizeof(uint32_t) +
           sheet->rows->len * sizeof(struct row);
}

static const char *cell_at(const struct sheet *sheet, const struct row *row, size_t column)
{
    return column < row->used ? sheet->texts->str +
                                    g_array_index(sheet->starts, uint32_t, row->first_cell + column)
                              : "";
}

struct request {
    const char *path, *name;
    enum type type;
    bool of_bits;
};

/* A cell that is kept for a message. */
struct quoted_cell {
    char *quoted;
    size_t line;
};

/* One pass over a sheet. Beyond the header, it looks only at a row's label and at one cell. */
struct attempt {
    const struct request *request;
    const struct sheet *sheet;
    const struct row *header;  /* NULL while it is sought */
    const struct row *refused; /* the last header, if no number came under it */
    size_t column;
    size_t first_row_count;
    GArray *values;

    size_t number_labels;              /* rows whose first cell is a number or a date */
    size_t summary_rows, summary_line; /* the latest rows, if they are totals, means or such */
    size_t subtotal_line;     /* of the first such row under numbers, though more may follow */
    bool starts_like_summary; /* then such words are ordinary labels */
    size_t comment_line;      /* of the first row behind a comment mark */
    bool has_plain_row;       /* without one, such marks belong to labels, as in #1 */
    uint64_t first_gap_line, gaps_hash; /* as in struct axis */

    bool mark_is_proven[MARK_COUNT];           /* by any column */
    struct quoted_cell first_with[MARK_COUNT]; /* in this column */
    bool column_is_certain;                    /* one of its marks cannot be separating thousands */

    size_t fault_line; /* 0 if nothing is wrong */
    struct error fault;
};

/* Returns false. */
G_GNUC_PRINTF(3, 4) static bool fail(struct attempt *attempt, size_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(&attempt->fault, STATUS_BAD_INPUT, "%s:%zu: %s", attempt->request->path, line, cause);
    attempt->fault_line = line;
    return false;
}

/* Split at its commas, a semicolon file's header "x, mm;y" would seem to have a column x. */
static bool has_other_separator(const struct attempt *attempt, const struct row *row)
{
    bool in_header = false, after_digits = false;
    for (size_t i = 0; i < attempt->header->used; i++)
        in_header |= strpbrk(cell_at(attempt->sheet, attempt->header, i), ";\t") != NULL;
    for (size_t i = 0; in_header && i < row->used; i++) {
        const char *cell = cell_at(attempt->sheet, row, i);
        const char *end = cell + strspn(cell, DIGITS);
        after_digits |= end > cell && (*end == ';' || *end == '\t');
    }
    return attempt->sheet->separator == ',' && after_digits;
}

/* Whether a label has one of the words, whatever its letter case. */
static bool has_word(const char *label, const char *const *words)
{
    g_autofree char *lower = g_ascii_strdown(label, -1);
    g_auto(GStrv) parts = g_strsplit_set(lower, " .:()", -1);
    for (char **part = parts; *part; part++)
        if (g_strv_contains(words, *part))
            return true;
    return false;
}

/* Looks at a row's first cell for signs that the row is no data: a comment mark, or the label of a
 * sum or a mean. In any language, a word under a column of numbers or dates is such a label. */
static void note_label(struct attempt *attempt, const struct row *row)
{
    static const char *const summaries[] = {"total",   "totals", "subtotal", "sum", "mean",
                                            "average", "avg",    "median",   "std", "stdev",
                                            "stddev",  "sd",     "variance", NULL};
    /* These also name inputs, so they continue a summary but start none. */
    static const char *const continuations[] = {"min",   "max", "minimum", "maximum",
                                                "count", "n",   NULL};
    size_t first = 0;
    while (*cell_at(attempt->sheet, row, first) == '\0')
        first++;
    const char *label = cell_at(attempt->sheet, row, first);
    bool is_number = strspn(label, "0123456789") > 0 && !label[strspn(label, "0123456789.,:/- TZ")];
    uint64_t bits;
    bool is_word = (g_ascii_isalpha(*label) || *label & 0x80) && first != attempt->column &&
                   !value_parse(TYPE_F64, label, &bits);
    bool follows_numbers = attempt->number_labels >= 2 &&
                           attempt->number_labels + attempt->summary_rows == attempt->values->len;
    bool names_summary = is_word && has_word(label, summaries);
    attempt->starts_like_summary |= names_summary && attempt->values->len == 0;
    if (names_summary && follows_numbers && attempt->subtotal_line == 0)
        attempt->subtotal_line = row->line;
    bool is_summary = is_word && attempt->values->len > 0 && !attempt->starts_like_summary &&
                      (follows_numbers || names_summary ||
                       (attempt->summary_rows > 0 && has_word(label, continuations)));
    attempt->number_labels += is_number && first == 0;
    attempt->summary_rows = is_summary ? attempt->summary_rows + 1 : 0;
    if (attempt->summary_rows == 1)
        attempt->summary_line = row->line;

    bool is_comment = first == 0 && (*label == '#' || g_str_has_prefix(label, "//"));
    attempt->has_plain_row |= !is_comment;
    if (is_comment && attempt->comment_line == 0)
        attempt->comment_line = row->line;
}

static void note_gap(struct attempt *attempt, const struct row *row)
{
    if (row->empty_rows_before == 0)
        return;
    if (attempt->first_gap_line == 0)
        attempt->first_gap_line = row->line - row->empty_rows_before;
    uint64_t gap = (uint64_t)attempt->values->len << 32 | row->empty_rows_before;
    attempt->gaps_hash = (attempt->gaps_hash ^ gap) * 0x100000001b3;
}

static bool seek_header(struct attempt *attempt, const struct row *row)
{
    g_autofree const char **names = g_new(const char *, row->used);
    for (size_t i = 0; i < row->used; i++)
        names[i] = cell_at(attempt->sheet, row, i);
    int column = name_find(names, row->used, attempt->request->name);
    if (column == NAME_ABSENT)
        return true;
    if (column == NAME_AMBIGUOUS)
        return fail(attempt, row->line, "more than one column is named \"%s\"; rename the others",
                    attempt->request->name);
    attempt->header = row;
    attempt->column = (size_t)column;
    attempt->fault_line = 0;
    return true;
}

static bool repeats(const struct sheet *sheet, const struct row *row, const struct row *header)
{
    for (size_t i = 0; i < row->count; i++)
        if (i >= header->count || !g_str_equal(cell_at(sheet, row, i), cell_at(sheet, header, i)))
            return false;
    return row->count == header->count;
}

static void note_marks(struct attempt *attempt, const struct row *row, const char *cell)
{
    for (int mark = 0; mark < MARK_COUNT; mark++)
        attempt->mark_is_proven[mark] |= row->proves[mark];
    bool doubtful;
    enum mark mark = cell_mark(cell, &doubtful);
    if (mark == MARK_NONE)
        return;
    attempt->column_is_certain |= !doubtful;
    if (!attempt->first_with[mark].quoted)
        attempt->first_with[mark] = (struct quoted_cell){name_quote(cell), row->line};
}

static bool read_row(struct attempt *attempt, const struct row *row)
{
    const struct request *request = attempt->request;
    if (attempt->values->len == 0 && has_other_separator(attempt, row))
        return false;
    if (attempt->values->len == 0)
        attempt->first_row_count = row->count;
    /* All rows may end in a separator, but if only some are longer, a cell has been split. */
    if (row->used > attempt->header->count ||
        row->count > MAX(attempt->header->count, attempt->first_row_count))
        return fail(attempt, row->line,
                    "the row has %u cells, but the header on line %u has %u; "
                    "name every column, and quote any cell that holds a '%c'",
                    row->count, attempt->header->line, attempt->header->count,
                    attempt->sheet->separator);

    const char *cell = cell_at(attempt->sheet, row, attempt->column);
    uint64_t bits;
    g_autofree char *fault = cell_read(cell, request->type, request->of_bits, &bits);
    if (!fault) {
        note_label(attempt, row);
        note_gap(attempt, row);
        g_array_append_val(attempt->values, bits);
        note_marks(attempt, row, cell);
        return true;
    }
    if (repeats(attempt->sheet, row, attempt->header))
        return true;
    g_autofree char *quoted = *cell ? name_quote(cell) : g_strdup("the cell");
    return fail(attempt, row->line, "%s in column \"%s\" %s", quoted, request->name, fault);
}

/* Returns whether to go on. */
static bool take_row(struct attempt *attempt, const struct row *row)
{
    if (attempt->header && read_row(attempt, row))
        return true;
    if (attempt->values->len > 0)
        return false;
    /* With no number under it, the name may have been part of a title. But a row that comes again
     * was the header after all, and starting afresh there would lose the rows between. */
    if (attempt->header)
        attempt->refused = g_steal_pointer(&attempt->header);
    return !(attempt->refused && repeats(attempt->sheet, row, attempt->refused)) &&
           seek_header(attempt, row);
}

/* Whether the file shows that 1,234 or 1.234 has decimals, when its own column does not. */
static bool mark_is_decimal(const struct attempt *attempt, enum mark mark)
{
    enum mark other = mark == MARK_POINT ? MARK_COMMA : MARK_POINT;
    bool semicolons = attempt->sheet->separator == ';' && attempt->header->count > 1;
    if (mark == MARK_POINT && attempt->sheet->separator == ',')
        return true;
    /* Among whole numbers, 3.000 is as likely to be three thousand, whatever other columns have. */
    if (attempt->mark_is_proven[other] || !type_is_float(attempt->request->type))
        return false;
    return attempt->mark_is_proven[mark] || mark == (semicolons ? MARK_COMMA : MARK_POINT);
}

static void check_marks(struct attempt *attempt)
{
    const char *name = attempt->request->name;
    const struct quoted_cell *point = &attempt->first_with[MARK_POINT];
    const struct quoted_cell *comma = &attempt->first_with[MARK_COMMA];
    const struct quoted_cell *only = point->quoted ? point : comma;
    if (point->quoted && comma->quoted)
        fail(attempt, comma->line,
             "column \"%s\" has %s here and %s on line %zu; use one decimal mark, "
             "and no thousands separators",
             name, comma->quoted, point->quoted, point->line);
    else if (only->quoted && !attempt->column_is_certain &&
             !mark_is_decimal(attempt, only == point ? MARK_POINT : MARK_COMMA))
        fail(attempt, only->line,
             "%s in column \"%s\" could have decimals or a thousands separator; "
             "remove the separators, or show a fourth decimal",
             only->quoted, name);
}

/* Returns how far it got, for choosing whose message to show; 0 if it never saw the name. */
static size_t attempt_run(struct attempt *attempt)
{
    const GArray *rows = attempt->sheet->rows;
    guint taken = 0;
    while (taken < rows->len && take_row(attempt, &g_array_index(rows, struct row, taken)))
        taken++;
    size_t open_quote_line = taken == rows->len ? attempt->sheet->open_quote_line : 0;
    if (attempt->fault_line > 0 || !attempt->header)
        return attempt->fault_line;
    if (open_quote_line > 0)
        fail(attempt, open_quote_line, "a quote is not closed; close it or remove it");
    else if (attempt->values->len == 0)
        fail(attempt, attempt->header->line, "column \"%s\" has no rows under it",
             attempt->request->name);
    else if (attempt->comment_line > 0 && attempt->has_plain_row)
        fail(attempt, attempt->comment_line,
             "the row is behind a comment mark; delete the row, or the mark");
    else if (attempt->summary_rows > 0 || attempt->subtotal_line > 0)
        fail(attempt, attempt->summary_rows > 0 ? attempt->summary_line : attempt->subtotal_line,
             "the row looks like a total, a mean or another summary of those above; "
             "delete it, or label it as they are");
    else
        check_marks(attempt);
    return attempt->values->len > 0 && open_quote_line == 0 ? SIZE_MAX : attempt->fault_line;
}

static void attempt_clear(struct attempt *attempt)
{
    g_clear_pointer(&attempt->values, g_array_unref);
    for (int mark = 0; mark < MARK_COUNT; mark++)
        g_free(attempt->first_with[mark].quoted);
}

/* The row near the top that has the most names. */
struct likely_header {
    char *list;
    size_t name_count, line;
};

static bool consider_header(const struct csv_row *row, void *context)
{
    struct likely_header *best = context;
    size_t name_count = 0;
    for (size_t i = 0; i < row->used; i++)
        name_count += *row->cells[i] && !strchr("0123456789+-.", *row->cells[i]);
    if (name_count > best->name_count) {
        g_free(best->list);
        *best = (struct likely_header){name_list(row->cells, row->used), name_count, row->line};
    }
    return row->line < 100;
}

static const char separators[] = ",;\t|";

static enum status refuse_absent(const struct request *request, const char *text, struct error *err)
{
    struct likely_header best = {0};
    for (const char *separator = separators; *separator; separator++)
        csv_split(text, *separator, CSV_MODE_LENIENT, consider_header, &best);
    g_autofree char *list = best.list;
    if (!list)
        return error_set(err, STATUS_BAD_INPUT,
                         "%s:1: no column is named \"%s\"; add a row of names above the numbers",
                         request->path, request->name);
    return error_set(err, STATUS_BAD_INPUT, "%s:%zu: no column is named \"%s\"; this row has %s",
                     request->path, best.line, request->name, list);
}

/* False if this sheet has no such column, or a fault in it. Then *furthest is how far any attempt
 * has got, and err has that attempt's message. */
static bool read_sheet(const struct sheet *sheet, const struct request *request, struct axis *axis,
                       size_t *furthest, struct error *err)
{
    struct attempt attempt = {
        .request = request, .sheet = sheet, .values = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    size_t progress = attempt_run(&attempt);
    bool succeeded = progress > 0 && attempt.fault_line == 0;
    if (succeeded) {
        gsize count;
        uint64_t *values = g_array_steal(attempt.values, &count);
        file_make_axis(axis, request->type, request->path, values, count, 0);
        axis->first_gap_line = attempt.first_gap_line;
        axis->gaps_hash = attempt.gaps_hash;
    } else if (progress > *furthest) {
        *err = attempt.fault;
        *furthest = progress;
    }
    attempt_clear(&attempt);
    return succeeded;
}

enum status data_read_column(struct data_files *files, struct axis *axis, enum type type,
                             const char *path, const char *name, struct error *err)
{
    g_autofree char *lower_name = g_strchomp(g_ascii_strdown(name, -1));
    struct request request = {path, name, type, g_str_has_suffix(lower_name, "bits")};
    g_autofree char *key = g_strconcat("csv ", path, NULL);
    const struct sheet *known = data_files_find(files, key);
    size_t furthest = 0;
    if (known && read_sheet(known, &request, axis, &furthest, err))
        return STATUS_OK;

    g_autofree char *text = NULL;
    if (load_text(path, &text, err) != STATUS_OK)
        return STATUS_BAD_INPUT;
    furthest = 0;
    for (const char *separator = separators; *separator && furthest < SIZE_MAX; separator++) {
        struct sheet *sheet = sheet_create(text, *separator);
        if (read_sheet(sheet, &request, axis, &furthest, err)) {
            data_files_keep(files, key, sheet, sheet_bytes(sheet), sheet_destroy);
            return STATUS_OK;
        }
        sheet_destroy(sheet);
    }
    return furthest > 0 ? STATUS_BAD_INPUT : refuse_absent(&request, text, err);
}

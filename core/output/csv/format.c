#include "core/output/csv/format.h"

#include "core/base/csv.h"
#include "core/ir/type.h"

#include <csv.h>

#define CSV_BYTE_ORDER_MARK "\xef\xbb\xbf"

struct csv_writer csv_begin(enum csv_style style, const char *header)
{
    struct csv_writer csv = {.text = g_string_sized_new(4096), .style = style};
    if (header) {
        g_auto(GStrv) names = g_strsplit(header, ",", 0);
        for (char **name = names; *name; name++)
            csv_add_text(&csv, *name);
        csv_end_row(&csv);
    }
    return csv;
}

void csv_end_part(struct csv_writer *csv)
{
    /* Excel needs the byte-order mark to read UTF-8; scripts are better off without it. */
    if (csv->has_non_ascii && !csv->has_begun)
        g_string_prepend(csv->text, CSV_BYTE_ORDER_MARK);
    csv->has_begun = true;
}

GString *csv_end(struct csv_writer *csv)
{
    csv_end_part(csv);
    return g_steal_pointer(&csv->text);
}

static void start_cell(struct csv_writer *csv)
{
    if (csv->row_is_open)
        g_string_append_c(csv->text, csv->style == CSV_STYLE_SEMICOLON ? ';' : ',');
    csv->row_is_open = true;
}

static bool is_negative_number(const char *text)
{
    if (text[0] != '-' || !g_ascii_isdigit(text[1]) || strpbrk(text, "xX"))
        return false;
    char *end = NULL;
    g_ascii_strtod(text, &end);
    return *end == '\0';
}

static bool could_be_formula(const char *text)
{
    /* An import that trims spaces uncovers what follows them. */
    char first = text[strspn(text, " ")];
    return first != '\0' && strchr("=+-@\t\r\n", first) && !is_negative_number(text);
}

const char *csv_unguarded(const char *cell)
{
    return cell + (*cell == '\'' && could_be_formula(cell + 1));
}

static bool needs_quotes(const char *text, size_t length)
{
    /* LibreOffice splits at commas, semicolons and tabs alike, unless told otherwise. */
    return strpbrk(text, ",;\t\"\r\n") || text[0] == ' ' || text[length - 1] == ' ';
}

void csv_add_text(struct csv_writer *csv, const char *text)
{
    start_cell(csv);
    if (!text || !*text)
        return;
    g_autofree char *valid = NULL;
    g_autofree char *defused = NULL;
    if (!g_str_is_ascii(text)) {
        text = valid = g_utf8_make_valid(text, -1);
        csv->has_non_ascii = true;
    }
    if (could_be_formula(text))
        text = defused = g_strconcat("'", text, NULL);

    size_t length = strlen(text);
    if (!needs_quotes(text, length)) {
        g_string_append_len(csv->text, text, (gssize)length);
        return;
    }
    size_t start = csv->text->len;
    size_t quoted_length = csv_write(NULL, 0, text, length);
    g_string_set_size(csv->text, start + quoted_length);
    csv_write(csv->text->str + start, quoted_length, text, length);
}

void csv_add_empty(struct csv_writer *csv, unsigned cells)
{
    for (unsigned i = 0; i < cells; i++)
        start_cell(csv);
}

void csv_add_number(struct csv_writer *csv, const char *number)
{
    start_cell(csv);
    GString *text = csv->text;
    size_t start = text->len, length = strlen(number);
    /* A table has millions of these, and GLib's own appending is several times as slow. */
    if (start + length >= text->allocated_len)
        g_string_set_size(text, start + length);
    memcpy(text->str + start, number, length + 1);
    text->len = start + length;
    char *point = csv->style == CSV_STYLE_SEMICOLON ? strchr(text->str + start, '.') : NULL;
    if (point)
        *point = ',';
}

void csv_add_count(struct csv_writer *csv, uint64_t count)
{
    char text[VALUE_TEXT_SIZE];
    csv_add_number(csv, value_text(TYPE_U64, count, text));
}

void csv_add_figure(struct csv_writer *csv, double figure)
{
    char text[VALUE_TEXT_SIZE];
    /* Adding zero turns -0, which is a tiny bias after rounding, into 0. */
    csv_add_number(csv,
                   isnan(figure) ? "" : value_text(TYPE_F64, bits_of_double(figure + 0.0), text));
}

void csv_add_bits(struct csv_writer *csv, enum type type, uint64_t bits)
{
    char text[VALUE_TEXT_SIZE];
    csv_add_number(csv, value_bits_text(type, bits, text));
}

/* A version that starts with "v" gets one too, so that a reader may always drop the first. */
static bool csv_version_takes_prefix(const char *version)
{
    return *version == 'v' || (*version && !g_ascii_isalpha(*version));
}

void csv_add_version(struct csv_writer *csv, const char *version)
{
    g_autofree char *prefixed =
        version && csv_version_takes_prefix(version) ? g_strconcat("v", version, NULL) : NULL;
    csv_add_text(csv, prefixed ? prefixed : version);
}

void csv_end_row(struct csv_writer *csv)
{
    g_string_append_c(csv->text, '\r');
    g_string_append_c(csv->text, '\n');
    csv->row_is_open = false;
}

struct table_reader {
    const struct csv_column *wanted;
    GArray *records;
    GStringChunk *texts;
    GPtrArray *header;           /* for each of the file's columns, the wanted one or NULL */
    const char *first_with_mark; /* the first number that had a point or a comma, as it was */
    enum status status;
    struct error *err;
};

static bool is_number(const char *text)
{
    char *end = NULL;
    g_ascii_strtod(text, &end);
    return g_str_equal(text, "inf") || (g_ascii_isdigit(*text) && !*end && !strpbrk(text, "xX"));
}

/* Refuses a file that has both points and commas in its numbers, since one of them then groups
 * thousands. A number with an exponent is never grouped. */
static enum status check_mark(struct table_reader *reader, const char *number)
{
    const char *mark = strpbrk(number, "eE") ? NULL : strpbrk(number, ".,");
    if (mark && !reader->first_with_mark)
        reader->first_with_mark = g_string_chunk_insert(reader->texts, number);
    if (!mark || strchr(reader->first_with_mark, *mark))
        return STATUS_OK;
    return error_set(reader->err, STATUS_FAILED,
                     "it has both \"%s\" and \"%s\"; save it without thousands separators",
                     reader->first_with_mark, number);
}

static bool is_digest(const char *text)
{
    return g_str_has_prefix(text, "0x") && strspn(text + 2, "0123456789abcdef") == 16 && !text[18];
}

/* NULL if the cell is not of that kind. */
static const char *read_cell(struct table_reader *reader, enum cell_kind kind, const char *cell)
{
    char *text = g_string_chunk_insert(reader->texts, cell);
    switch (kind) {
    case CELL_VERSION:
        /* Earlier releases put a "v" before every version. */
        return text + (*text == 'v' && !csv_version_takes_prefix(text + 1));
    case CELL_NUMBER:
    case CELL_LATER_NUMBER:
        return !*text || is_number(g_strdelimit(text, ",", '.')) ? text : NULL;
    case CELL_DIGEST:
        return !*text || is_digest(text) ? text : NULL;
    default:
        return csv_unguarded(text);
    }
}

static enum status read_header(struct table_reader *reader, const struct csv_row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        const struct csv_column *column = reader->wanted;
        while (column->name && g_ascii_strcasecmp(column->name, row->cells[i]) != 0)
            column++;
        g_ptr_array_add(reader->header, column->name ? (void *)column : NULL);
    }
    for (const struct csv_column *column = reader->wanted; column->name; column++)
        if (column->kind != CELL_LATER_NUMBER && column->kind != CELL_LATER_TEXT &&
            !g_ptr_array_find(reader->header, column, NULL))
            return error_set(reader->err, STATUS_FAILED, "its first row has no column \"%s\"",
                             column->name);
    return STATUS_OK;
}

static enum status read_record(struct table_reader *reader, const struct csv_row *row)
{
    GArray *records = g_array_set_size(reader->records, reader->records->len + 1);
    char *record = records->data + (size_t)(records->len - 1) * g_array_get_element_size(records);
    for (size_t i = 0; i < MIN(row->count, reader->header->len); i++) {
        const struct csv_column *column = reader->header->pdata[i];
        if (!column)
            continue;
        const char **field = (const char **)(record + column->field);
        *field = read_cell(reader, column->kind, row->cells[i]);
        if (!*field)
            return error_set(
                reader->err, STATUS_FAILED, "row %zu has \"%s\" as its %s, which is no %s",
                row->number, row->cells[i], column->name,
                column->kind == CELL_DIGEST ? "0x with 16 hex digits" : "plain number");
        if ((column->kind == CELL_NUMBER || column->kind == CELL_LATER_NUMBER) &&
            check_mark(reader, row->cells[i]) != STATUS_OK)
            return STATUS_FAILED;
    }
    if (row->count != reader->header->len)
        return error_set(reader->err, STATUS_FAILED, "row %zu has %zu cells, not %u", row->number,
                         row->count, reader->header->len);
    return STATUS_OK;
}

static bool read_row(const struct csv_row *row, void *context)
{
    struct table_reader *reader = context;
    reader->status = reader->header->len == 0 ? read_header(reader, row) : read_record(reader, row);
    return reader->status == STATUS_OK;
}

static enum status parse(struct table_reader *reader, const char *text)
{
    const char *separator = strpbrk(text, ",;\t");
    struct csv_row stray =
        csv_split(text, separator ? *separator : ',', CSV_MODE_STRICT, read_row, reader);
    if (reader->status != STATUS_OK)
        return reader->status;
    if (stray.number > 0)
        return error_set(reader->err, STATUS_FAILED, "row %zu has a stray quote", stray.number);
    return reader->records->len > 0 ? STATUS_OK
                                    : error_set(reader->err, STATUS_FAILED, "it has no rows");
}

enum status csv_read(const char *path, const struct csv_column *columns, GArray *records,
                     GStringChunk *texts, struct error *err)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, &error))
        return error_set(err, STATUS_FAILED, "%s", error->message);
    size_t start = g_str_has_prefix(text, CSV_BYTE_ORDER_MARK) ? strlen(CSV_BYTE_ORDER_MARK) : 0;
    g_autoptr(GPtrArray) header = g_ptr_array_new();
    struct table_reader reader = {
        .wanted = columns, .records = records, .texts = texts, .header = header, .err = err};
    return parse(&reader, text + start) == STATUS_OK
               ? STATUS_OK
               : error_set(err, STATUS_FAILED, "%s is damaged: %s", path, err->message);
}

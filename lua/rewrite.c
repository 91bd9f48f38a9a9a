/* A recursive descent over valid Lua, with functions named after the grammar's rules. It builds
 * no tree, only a list of edits. Lua's own limit on nesting bounds the recursion. */
#include "lua/rewrite.h"

#include "lua/lexer.h"

#include <string.h>

#define GUARD(name) " ulpscope_guard_" name

/* In the order of guards.for_chunk. */
/* clang-format off */
static const char chunk_head[] =
    "local" GUARD("test") "," GUARD("default") "," GUARD("equal") "," GUARD("key") ","
    GUARD("bound") "," GUARD("numeral") " = ...; return function(...) ";
/* clang-format on */

/* What the text alone says of an expression's value. */
enum shape {
    SHAPE_PLAIN,    /* never traced: a literal, a table, a function or a Lua boolean */
    SHAPE_LOOKUP,   /* may be traced or nil: a variable, a field or a call */
    SHAPE_COMPUTED, /* an operator's result */
    SHAPE_CHOICE,   /* "a and b", as in "a and b or c" */
};

struct edit {
    size_t offset;
    long order; /* among edits at one offset */
    const char *text;
    unsigned removed; /* bytes of the source that text replaces */
    unsigned test;    /* nonzero: a test's number, which goes before text as a last argument */
};

struct parser {
    struct lexer lexer;
    GArray *edits, *calls;
    unsigned test_count;
};

static enum shape parse_expression(struct parser *parser);
static void parse_block(struct parser *parser);

static bool at(const struct parser *parser, const char *text)
{
    return lexer_is(&parser->lexer, text);
}

static bool at_any(const struct parser *parser, const char *const *texts)
{
    while (*texts && !at(parser, *texts))
        texts++;
    return *texts != NULL;
}

#define AT_ANY(parser, ...) at_any(parser, (const char *const[]){__VA_ARGS__, NULL})

static bool at_end(const struct parser *parser)
{
    return parser->lexer.token.kind == TOKEN_END;
}

static void skip(struct parser *parser)
{
    lexer_advance(&parser->lexer);
}

static bool accept(struct parser *parser, const char *text)
{
    bool found = at(parser, text);
    if (found)
        skip(parser);
    return found;
}

static void skip_past(struct parser *parser, const char *text)
{
    while (!at_end(parser) && !accept(parser, text))
        skip(parser);
}

static size_t here(const struct parser *parser)
{
    return parser->lexer.token.start;
}

static void replace_here(struct parser *parser, unsigned removed, const char *text)
{
    struct edit edit = {.offset = here(parser), .text = text, .removed = removed};
    g_array_append_val(parser->edits, edit);
}

/* Encloses all from start to the last token read. At one offset, closings come first, the
 * innermost leading; then replacements; then openings, the outermost leading. */
static void enclose(struct parser *parser, size_t start, const char *opening, const char *closing,
                    unsigned test)
{
    long serial = parser->edits->len;
    struct edit edits[] = {
        {.offset = start, .order = G_MAXLONG - serial, .text = opening},
        {parser->lexer.previous.end, G_MINLONG + serial, closing, 0, test},
    };
    g_array_append_vals(parser->edits, edits, G_N_ELEMENTS(edits));
}

static void guard_test(struct parser *parser, size_t start, enum shape shape)
{
    if (shape != SHAPE_PLAIN)
        enclose(parser, start, GUARD("test") "(", ")", ++parser->test_count);
}

static void parse_test(struct parser *parser)
{
    size_t start = here(parser);
    guard_test(parser, start, parse_expression(parser));
}

static void parse_guarded(struct parser *parser, const char *opening)
{
    size_t start = here(parser);
    if (parse_expression(parser) != SHAPE_PLAIN)
        enclose(parser, start, opening, ")", 0);
}

static void parse_expression_list(struct parser *parser)
{
    do
        parse_expression(parser);
    while (accept(parser, ","));
}

/* After "[". */
static void parse_key(struct parser *parser)
{
    parse_guarded(parser, GUARD("key") "(");
    accept(parser, "]");
}

/* After "{". A field's name reads as an expression that "=" follows. */
static void parse_table(struct parser *parser)
{
    while (!at_end(parser) && !accept(parser, "}")) {
        if (accept(parser, "["))
            parse_key(parser);
        else if (AT_ANY(parser, ",", ";", "="))
            skip(parser);
        else
            parse_expression(parser);
    }
}

/* After "function". */
static void parse_function(struct parser *parser)
{
    skip_past(parser, ")");
    parse_block(parser);
}

static bool parse_suffix(struct parser *parser)
{
    if (accept(parser, ".") || accept(parser, ":") || parser->lexer.token.kind == TOKEN_STRING) {
        skip(parser);
    } else if (accept(parser, "[")) {
        parse_key(parser);
    } else if (accept(parser, "{")) {
        parse_table(parser);
    } else if (accept(parser, "(")) {
        if (!at(parser, ")"))
            parse_expression_list(parser);
        accept(parser, ")");
    } else {
        return false;
    }
    return true;
}

static enum shape parse_suffixed(struct parser *parser)
{
    struct line_span span = {.first = parser->lexer.token.line};
    enum shape shape = SHAPE_LOOKUP;
    if (accept(parser, "("))
        shape = parse_expression(parser);
    skip(parser); /* the name or the ")" */
    while (parse_suffix(parser))
        shape = SHAPE_LOOKUP;
    span.last = parser->lexer.previous.line;
    if (span.last > span.first)
        g_array_append_val(parser->calls, span);
    return shape;
}

/* Hands what was just read, as a string, to the guard of numerals that Lua reads otherwise than
 * they look: -0, and a hex integer that may wrap. */
static void guard_if_numeral_misleads(struct parser *parser, size_t start)
{
    const char *text = parser->lexer.text + start;
    size_t length = parser->lexer.previous.end - start;
    bool is_long_hex = length >= strlen("0x8000000000000000") &&
                       g_ascii_strncasecmp(text, "0x", 2) == 0 &&
                       2 + strspn(text + 2, "0123456789abcdefABCDEF") == length;
    if (is_long_hex || (length == 2 && strncmp(text, "-0", 2) == 0))
        enclose(parser, start, "(" GUARD("numeral") "'", "')", 0);
}

static enum shape parse_simple(struct parser *parser)
{
    struct token token = parser->lexer.token;
    if (accept(parser, "..."))
        return SHAPE_LOOKUP;
    if (token.kind == TOKEN_NUMBER) {
        skip(parser);
        guard_if_numeral_misleads(parser, token.start);
    } else if (token.kind == TOKEN_STRING || AT_ANY(parser, "nil", "true", "false")) {
        skip(parser);
    } else if (accept(parser, "{")) {
        parse_table(parser);
    } else if (accept(parser, "function")) {
        parse_function(parser);
    } else {
        return parse_suffixed(parser);
    }
    return SHAPE_PLAIN;
}

/* Unary operators, and "^", which binds tighter. */
static enum shape parse_operand(struct parser *parser)
{
    if (accept(parser, "not")) {
        size_t operand = here(parser);
        guard_test(parser, operand, parse_operand(parser));
        return SHAPE_PLAIN;
    }
    size_t start = here(parser);
    if (!AT_ANY(parser, "-", "~", "#")) {
        enum shape shape = parse_simple(parser);
        if (!at(parser, "^"))
            return shape;
    }
    skip(parser);
    parse_operand(parser);
    guard_if_numeral_misleads(parser, start);
    return SHAPE_COMPUTED;
}

/* All that binds tighter than a comparison. Precedence among these does not matter here. */
static enum shape parse_arithmetic(struct parser *parser)
{
    enum shape shape = parse_operand(parser);
    while (AT_ANY(parser, "+", "-", "*", "/", "//", "%", "..", "&", "|", "~", "<<", ">>")) {
        skip(parser);
        parse_operand(parser);
        shape = SHAPE_COMPUTED;
    }
    return shape;
}

static enum shape parse_comparison(struct parser *parser)
{
    size_t start = here(parser);
    enum shape shape = parse_arithmetic(parser);
    while (AT_ANY(parser, "==", "~=", "<", "<=", ">", ">=")) {
        /* The outer parentheses prevent a tail call, which would lose the line. */
        const char *opening = at(parser, "==")   ? "(" GUARD("equal") "(true,"
                              : at(parser, "~=") ? "(" GUARD("equal") "(false,"
                                                 : NULL;
        if (opening)
            replace_here(parser, 2, ",");
        skip(parser);
        parse_arithmetic(parser);
        if (opening)
            enclose(parser, start, opening, "))", 0);
        shape = SHAPE_PLAIN;
    }
    return shape;
}

static enum shape parse_conjunction(struct parser *parser)
{
    for (bool first = true;; first = false) {
        size_t start = here(parser);
        enum shape shape = parse_comparison(parser);
        if (!at(parser, "and"))
            return first ? shape : SHAPE_CHOICE;
        guard_test(parser, start, shape);
        skip(parser);
    }
}

static enum shape parse_expression(struct parser *parser)
{
    for (bool first = true;; first = false) {
        size_t start = here(parser);
        enum shape shape = parse_conjunction(parser);
        if (!at(parser, "or"))
            return first ? shape : SHAPE_LOOKUP;
        if (shape == SHAPE_LOOKUP)
            enclose(parser, start, GUARD("default") "(", ")", 0);
        else if (shape == SHAPE_COMPUTED)
            guard_test(parser, start, shape);
        skip(parser);
    }
}

/* After "for", up to "do". */
static void parse_for(struct parser *parser)
{
    skip(parser);
    if (!accept(parser, "=")) {
        skip_past(parser, "in");
        parse_expression_list(parser);
        return;
    }
    do
        parse_guarded(parser, GUARD("bound") "(");
    while (accept(parser, ","));
}

/* After "local". */
static void parse_local(struct parser *parser)
{
    if (at(parser, "function"))
        return;
    do {
        skip(parser);
        if (accept(parser, "<"))
            skip_past(parser, ">");
    } while (accept(parser, ","));
    if (accept(parser, "="))
        parse_expression_list(parser);
}

static void parse_call_or_assignment(struct parser *parser)
{
    /* Without this, the "(" would call a guard's result that ends the statement before. */
    if (at(parser, "("))
        replace_here(parser, 0, ";");
    do
        parse_suffixed(parser);
    while (accept(parser, ","));
    if (accept(parser, "="))
        parse_expression_list(parser);
}

/* A statement, or the part of one that lies between its blocks. */
static void parse_clause(struct parser *parser)
{
    if (accept(parser, "if") || accept(parser, "elseif") || accept(parser, "while") ||
        accept(parser, "until")) {
        parse_test(parser);
    } else if (accept(parser, "for")) {
        parse_for(parser);
    } else if (accept(parser, "local")) {
        parse_local(parser);
    } else if (accept(parser, "function")) {
        parse_function(parser);
    } else if (accept(parser, "return")) {
        if (!at_end(parser) && !AT_ANY(parser, "end", "else", "elseif", "until", ";"))
            parse_expression_list(parser);
    } else if (accept(parser, "::")) {
        skip_past(parser, "::");
    } else if (accept(parser, "goto") ||
               AT_ANY(parser, "do", "then", "else", "end", "repeat", "break", ";")) {
        skip(parser);
    } else {
        parse_call_or_assignment(parser);
    }
}

/* A function's body with its "end", or the whole chunk. */
static void parse_block(struct parser *parser)
{
    for (int depth = 1; depth > 0 && !at_end(parser);) {
        depth += AT_ANY(parser, "do", "if") - at(parser, "end");
        parse_clause(parser);
    }
}

static int compare_edits(const void *left, const void *right)
{
    const struct edit *a = left;
    const struct edit *b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

GString *rewrite_chunk(const char *text, size_t size, GArray *calls)
{
    g_autoptr(GArray) edits = g_array_new(FALSE, FALSE, sizeof(struct edit));
    struct parser parser = {.lexer = lexer_start(text, size), .edits = edits, .calls = calls};
    parse_block(&parser);
    g_array_sort(edits, compare_edits);

    GString *chunk = g_string_new(chunk_head);
    size_t copied = 0;
    for (guint i = 0; i < edits->len; i++) {
        const struct edit *edit = &g_array_index(edits, struct edit, i);
        g_string_append_len(chunk, text + copied, (gssize)(edit->offset - copied));
        if (edit->test)
            g_string_append_printf(chunk, ",%u", edit->test);
        g_string_append(chunk, edit->text);
        copied = edit->offset + edit->removed;
    }
    g_string_append_len(chunk, text + copied, (gssize)(size - copied));
    return g_string_append(chunk, "\nend");
}

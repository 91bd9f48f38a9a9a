/* A recursive descent over valid Lua, with functions named after the grammar's rules. It builds
 * no tree, only a list of edits. Lua's own limit on nesting bounds the recursion. */
#include "lua/rewrite.h"

#include "lua/lexer.h"

#include <string.h>

#define GUARD(name) " ulpscope_guard_" name
#define MISSING(name) GUARD("missing") "." name

/* In the order of guards.for_chunk. */
/* clang-format off */
static const char chunk_head[] =
    "local" GUARD("test") "," GUARD("default") "," GUARD("equal") "," GUARD("key") ","
    GUARD("bound") "," GUARD("numeral") "," GUARD("missing") " = ...; return function(...) ";
/* clang-format on */

/* What the text alone says of an expression's value. */
enum value_kind {
    VALUE_PLAIN,    /* never traced: a literal, a table, a function or a Lua boolean */
    VALUE_LOOKUP,   /* may be traced or nil: a variable, a field or a call */
    VALUE_COMPUTED, /* an operator's result */
    VALUE_CHOICE,   /* "a and b", as in "a and b or c" */
};

struct edit {
    size_t offset;
    long order; /* among edits at one offset */
    const char *text;
    unsigned removed; /* bytes of the source that text replaces */
};

/* The last operand of the expression just read, which gives a nil that it may end in. */
struct operand {
    enum {
        OPERAND_OTHER, /* whose nil is meant: nil itself, args.name, or "..." */
        OPERAND_VARIABLE,
        OPERAND_ENTRY, /* of a table, or a global */
        OPERAND_CALL,
    } kind;
    size_t start, end;
    size_t last_suffix;   /* where it starts; 0 if there is none */
    const char *variable; /* its key in missing.lua */
};

struct variable {
    const char *name, *key;
};

struct parser {
    struct lexer lexer;
    GArray *edits, *calls;
    unsigned test_count;
    GStringChunk *texts;
    GArray *variables; /* those in scope, the innermost last */
    GArray *scopes;    /* for each open block, how many variables came before it */
    struct operand operand;
    struct token assigned_name; /* the word before the latest "=" */
};

static enum value_kind parse_expression(struct parser *parser);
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
    if (at(parser, "="))
        parser->assigned_name = parser->lexer.previous;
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

/* At one offset, closings come first, the innermost leading; then replacements; then openings, the
 * outermost leading. */
static void enclose_span(struct parser *parser, size_t start, size_t end, const char *opening,
                         const char *closing)
{
    long serial = parser->edits->len;
    struct edit edits[] = {
        {.offset = start, .order = G_MAXLONG - serial, .text = opening},
        {.offset = end, .order = G_MINLONG + serial, .text = closing},
    };
    g_array_append_vals(parser->edits, edits, G_N_ELEMENTS(edits));
}

/* Encloses all from start to the last token read. */
static void enclose(struct parser *parser, size_t start, const char *opening, const char *closing)
{
    enclose_span(parser, start, parser->lexer.previous.end, opening, closing);
}

/* The result lasts as long as the parser. */
G_GNUC_PRINTF(2, 3) static const char *format_text(struct parser *parser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert_const(parser->texts, text);
}

/* Equal texts have one address. */
static const char *source_text(struct parser *parser, size_t start, size_t end)
{
    return format_text(parser, "%.*s", (int)(end - start), parser->lexer.text + start);
}

static const char *token_text(struct parser *parser, struct token token)
{
    return source_text(parser, token.start, token.end);
}

static void open_scope(struct parser *parser)
{
    g_array_append_val(parser->scopes, parser->variables->len);
}

static void close_scope(struct parser *parser)
{
    guint last = parser->scopes->len - 1;
    g_array_set_size(parser->variables, g_array_index(parser->scopes, guint, last));
    g_array_set_size(parser->scopes, last);
}

/* Reads the name of a new variable. */
static struct variable parse_name(struct parser *parser)
{
    const char *name = token_text(parser, parser->lexer.token);
    struct variable variable = {name, format_text(parser, "%s@%zu", name, here(parser))};
    skip(parser);
    return variable;
}

/* Calls and definitions meet by the function's name, so that a nil is followed into a module. */
static const char *parameter_key(struct parser *parser, struct token function, unsigned position)
{
    return format_text(parser, "%s:%u", token_text(parser, function), position);
}

/* NULL for a global. */
static const char *find_variable(struct parser *parser, struct token token)
{
    const char *name = token_text(parser, token);
    for (guint i = parser->variables->len; i-- > 0;)
        if (g_array_index(parser->variables, struct variable, i).name == name)
            return g_array_index(parser->variables, struct variable, i).key;
    return NULL;
}

/* Whether the operand is only names, dots and brackets, with quotes only just inside those. It may
 * then be put in a long string or evaluated again. */
static bool is_path(const struct parser *parser, struct operand operand)
{
    for (const char *c = parser->lexer.text + operand.start; c < parser->lexer.text + operand.end;
         c++)
        if (!g_ascii_isalnum(*c) && !strchr("_.[]", *c) &&
            !(strchr("'\"", *c) && (c[-1] == '[' || c[1] == ']')))
            return false;
    return true;
}

/* An expression that has been read. */
struct value {
    size_t start;
    bool may_be_nil;
    bool is_open; /* a call or "...", which may give any number of values */
};

static struct value parse_value(struct parser *parser)
{
    struct value value = {.start = here(parser)};
    bool is_nil = at(parser, "nil"), is_vararg = at(parser, "...");
    enum value_kind kind = parse_expression(parser);
    value.may_be_nil = is_nil || kind == VALUE_LOOKUP || kind == VALUE_CHOICE;
    value.is_open =
        is_vararg ? parser->lexer.previous.start == value.start
                  : parser->operand.kind == OPERAND_CALL && parser->operand.start == value.start;
    return value;
}

/* Hands the value just read to a guard of missing.lua; opening is its call up to that argument. */
static void guard_stored(struct parser *parser, struct value value, const char *opening)
{
    if (!value.may_be_nil || !opening)
        return;
    struct operand operand = parser->operand;
    bool is_whole = operand.start == value.start;
    const char *entry_text = operand.kind == OPERAND_ENTRY && is_path(parser, operand)
                                 ? source_text(parser, operand.start, operand.end)
                                 : "";
    /* For speed, a variable or an entry that is the whole value is stored by the guards only if it
     * is false or nil. The outer parentheses prevent a tail call, which would lose the line. */
    if (is_whole && operand.kind == OPERAND_ENTRY) {
        enclose(
            parser, value.start, "(" MISSING("hold("),
            format_text(parser, ",[=[%s]=])or%snil," MISSING("release()))"), entry_text, opening));
        return;
    }
    if (operand.kind == OPERAND_VARIABLE)
        enclose_span(parser, operand.start, operand.end, MISSING("variable("),
                     format_text(parser, ",'%s')", operand.variable));
    else if (operand.kind == OPERAND_ENTRY)
        enclose_span(parser, operand.start, operand.end, MISSING("entry("),
                     format_text(parser, ",[=[%s]=])", entry_text));
    enclose(parser, value.start,
            is_whole && operand.kind == OPERAND_VARIABLE
                ? format_text(parser, "(%s or%snil,",
                              source_text(parser, operand.start, operand.end), opening)
                : format_text(parser, "(%s" MISSING("begin(),"), opening),
            "))");
}

static const char *opening_to_keep(struct parser *parser, const char *key)
{
    return format_text(parser, MISSING("keep('%s',"), key);
}

/* For the target of an assignment, which has just been read; NULL if it cannot be guarded. */
static const char *opening_to_assign(struct parser *parser)
{
    struct operand target = parser->operand;
    if (target.kind == OPERAND_VARIABLE)
        return opening_to_keep(parser, target.variable);
    if (!target.last_suffix || !is_path(parser, target))
        return NULL;
    bool is_name = parser->lexer.text[target.last_suffix] == '.';
    return format_text(parser, is_name ? MISSING("assign(%s,'%s',") : MISSING("assign(%s,%s,"),
                       source_text(parser, target.start, target.last_suffix),
                       source_text(parser, target.last_suffix + 1, target.end - !is_name));
}

/* After "=", with an opening for each target. */
static void parse_assigned(struct parser *parser, const GPtrArray *openings)
{
    guint i = 0;
    do {
        struct value value = parse_value(parser);
        bool spreads = value.is_open && !at(parser, ",") && i + 1 < openings->len;
        if (i < openings->len && !spreads)
            guard_stored(parser, value, openings->pdata[i]);
        i++;
    } while (accept(parser, ","));
}

static void guard_test(struct parser *parser, size_t start, enum value_kind kind)
{
    if (kind != VALUE_PLAIN)
        enclose(parser, start, GUARD("test") "(",
                format_text(parser, ",%u)", ++parser->test_count));
}

static void parse_test(struct parser *parser)
{
    size_t start = here(parser);
    guard_test(parser, start, parse_expression(parser));
}

static void parse_guarded(struct parser *parser, const char *opening)
{
    size_t start = here(parser);
    if (parse_expression(parser) != VALUE_PLAIN)
        enclose(parser, start, opening, ")");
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

/* A field's value, or its name, which reads as an expression that "=" follows. Returns whether it
 * guarded a value. */
static bool parse_field(struct parser *parser)
{
    bool has_key = accept(parser, "=");
    struct value value = parse_value(parser);
    if (at(parser, "=") || parser->operand.kind == OPERAND_OTHER || (value.is_open && !has_key))
        return false;
    guard_stored(parser, value, MISSING("field("));
    return true;
}

/* After "{". */
static void parse_table(struct parser *parser)
{
    size_t start = parser->lexer.previous.start;
    bool is_guarded = false;
    while (!at_end(parser) && !accept(parser, "}")) {
        if (accept(parser, "["))
            parse_key(parser);
        else if (!accept(parser, ",") && !accept(parser, ";"))
            is_guarded |= parse_field(parser);
    }
    if (is_guarded)
        enclose(parser, start, "(" MISSING("finish"), ")");
}

/* At "function". */
static void parse_function(struct parser *parser)
{
    struct token name = parser->lexer.text[parser->lexer.previous.start] == '='
                            ? parser->assigned_name
                            : (struct token){0};
    unsigned position = 0;
    for (skip(parser); !at_end(parser) && !accept(parser, "("); skip(parser)) {
        position += at(parser, ":");
        name = parser->lexer.token;
    }
    open_scope(parser);
    while (!at_end(parser) && !accept(parser, ")")) {
        struct variable parameter = parse_name(parser);
        if (name.kind == TOKEN_WORD)
            parameter.key = parameter_key(parser, name, position++);
        g_array_append_val(parser->variables, parameter);
        accept(parser, ",");
    }
    parse_block(parser);
}

/* At "(". */
static void parse_arguments(struct parser *parser, unsigned position)
{
    struct token name = parser->lexer.previous;
    for (skip(parser); !at_end(parser) && !accept(parser, ")"); position++) {
        struct value value = parse_value(parser);
        if (name.kind == TOKEN_WORD && !value.is_open)
            guard_stored(parser, value,
                         opening_to_keep(parser, parameter_key(parser, name, position)));
        accept(parser, ",");
    }
}

static bool parse_suffix(struct parser *parser)
{
    if (accept(parser, ":")) {
        skip(parser);
        if (at(parser, "("))
            parse_arguments(parser, 1);
    } else if (accept(parser, ".") || parser->lexer.token.kind == TOKEN_STRING) {
        skip(parser);
    } else if (accept(parser, "[")) {
        parse_key(parser);
    } else if (accept(parser, "{")) {
        parse_table(parser);
    } else if (at(parser, "(")) {
        parse_arguments(parser, 0);
    } else {
        return false;
    }
    return true;
}

static enum value_kind parse_suffixed(struct parser *parser)
{
    struct line_span span = {.first = parser->lexer.token.line};
    enum value_kind kind = VALUE_LOOKUP;
    size_t start = here(parser);
    bool is_args = at(parser, "args");
    if (accept(parser, "(")) {
        kind = parse_expression(parser);
    } else {
        const char *key = find_variable(parser, parser->lexer.token);
        parser->operand = (struct operand){key ? OPERAND_VARIABLE : OPERAND_ENTRY, start,
                                           parser->lexer.token.end, .variable = key};
    }
    skip(parser); /* the name or the ")" */
    for (size_t suffix = here(parser); parse_suffix(parser); suffix = here(parser)) {
        bool is_index =
            strchr(".[", parser->lexer.text[suffix]) && parser->lexer.previous.kind != TOKEN_STRING;
        parser->operand = (struct operand){!is_index ? OPERAND_CALL
                                           : is_args ? OPERAND_OTHER
                                                     : OPERAND_ENTRY,
                                           start, parser->lexer.previous.end, suffix, NULL};
        kind = VALUE_LOOKUP;
    }
    span.last = parser->lexer.previous.line;
    if (span.last > span.first)
        g_array_append_val(parser->calls, span);
    return kind;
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
        enclose(parser, start, "(" GUARD("numeral") "'", "')");
}

static enum value_kind parse_simple(struct parser *parser)
{
    struct token token = parser->lexer.token;
    if (accept(parser, "...")) {
        parser->operand.kind = OPERAND_OTHER;
        return VALUE_LOOKUP;
    }
    if (token.kind == TOKEN_NUMBER) {
        skip(parser);
        guard_if_numeral_misleads(parser, token.start);
    } else if (token.kind == TOKEN_STRING || AT_ANY(parser, "nil", "true", "false")) {
        skip(parser);
    } else if (accept(parser, "{")) {
        parse_table(parser);
    } else if (at(parser, "function")) {
        parse_function(parser);
    } else {
        return parse_suffixed(parser);
    }
    return VALUE_PLAIN;
}

/* Unary operators, and "^", which binds tighter. */
static enum value_kind parse_operand(struct parser *parser)
{
    if (accept(parser, "not")) {
        size_t operand = here(parser);
        guard_test(parser, operand, parse_operand(parser));
        return VALUE_PLAIN;
    }
    size_t start = here(parser);
    if (!AT_ANY(parser, "-", "~", "#")) {
        enum value_kind kind = parse_simple(parser);
        if (!at(parser, "^"))
            return kind;
    }
    skip(parser);
    parse_operand(parser);
    guard_if_numeral_misleads(parser, start);
    return VALUE_COMPUTED;
}

/* All that binds tighter than a comparison. Precedence among these does not matter here. */
static enum value_kind parse_arithmetic(struct parser *parser)
{
    enum value_kind kind = parse_operand(parser);
    while (AT_ANY(parser, "+", "-", "*", "/", "//", "%", "..", "&", "|", "~", "<<", ">>")) {
        skip(parser);
        parse_operand(parser);
        kind = VALUE_COMPUTED;
    }
    return kind;
}

static enum value_kind parse_comparison(struct parser *parser)
{
    size_t start = here(parser);
    enum value_kind kind = parse_arithmetic(parser);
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
            enclose(parser, start, opening, "))");
        kind = VALUE_PLAIN;
    }
    if (kind == VALUE_PLAIN || kind == VALUE_COMPUTED)
        parser->operand.kind = OPERAND_OTHER;
    return kind;
}

static enum value_kind parse_conjunction(struct parser *parser)
{
    for (bool first = true;; first = false) {
        size_t start = here(parser);
        enum value_kind kind = parse_comparison(parser);
        if (!at(parser, "and"))
            return first ? kind : VALUE_CHOICE;
        guard_test(parser, start, kind);
        skip(parser);
    }
}

static enum value_kind parse_expression(struct parser *parser)
{
    for (bool first = true;; first = false) {
        size_t start = here(parser);
        enum value_kind kind = parse_conjunction(parser);
        if (!at(parser, "or"))
            return first ? kind : VALUE_LOOKUP;
        if (kind == VALUE_LOOKUP)
            enclose(parser, start, GUARD("default") "(", ")");
        else if (kind == VALUE_COMPUTED)
            guard_test(parser, start, kind);
        skip(parser);
    }
}

/* Reads new variables, which are not yet in scope. */
static GArray *parse_names(struct parser *parser)
{
    GArray *variables = g_array_new(FALSE, FALSE, sizeof(struct variable));
    do {
        struct variable variable = parse_name(parser);
        g_array_append_val(variables, variable);
        if (accept(parser, "<"))
            skip_past(parser, ">");
    } while (accept(parser, ","));
    return variables;
}

/* After "for", up to and with "do". */
static void parse_for(struct parser *parser)
{
    g_autoptr(GArray) variables = parse_names(parser);
    if (accept(parser, "in")) {
        parse_expression_list(parser);
    } else {
        while (accept(parser, "=") || accept(parser, ","))
            parse_guarded(parser, GUARD("bound") "(");
    }
    skip(parser);
    open_scope(parser);
    g_array_append_vals(parser->variables, variables->data, variables->len);
}

/* After "local". */
static void parse_local(struct parser *parser)
{
    if (at(parser, "function"))
        return;
    g_autoptr(GArray) variables = parse_names(parser);
    g_autoptr(GPtrArray) openings = g_ptr_array_new();
    for (guint i = 0; i < variables->len; i++)
        g_ptr_array_add(openings, (void *)opening_to_keep(
                                      parser, g_array_index(variables, struct variable, i).key));
    if (accept(parser, "="))
        parse_assigned(parser, openings);
    g_array_append_vals(parser->variables, variables->data, variables->len);
}

/* After "return". The caller stores the result, and has only to learn why it is nil. */
static void parse_return(struct parser *parser)
{
    if (at_end(parser) || AT_ANY(parser, "end", "else", "elseif", "until", ";"))
        return;
    struct value value = parse_value(parser);
    if (accept(parser, ","))
        parse_expression_list(parser);
    else if (!value.is_open)
        guard_stored(parser, value, opening_to_keep(parser, ""));
}

static void parse_call_or_assignment(struct parser *parser)
{
    /* Without this, the "(" would call a guard's result that ends the statement before. */
    if (at(parser, "("))
        replace_here(parser, 0, ";");
    g_autoptr(GPtrArray) openings = g_ptr_array_new();
    do {
        parse_suffixed(parser);
        g_ptr_array_add(openings, (void *)opening_to_assign(parser));
    } while (accept(parser, ","));
    if (accept(parser, "="))
        parse_assigned(parser, openings);
}

/* A statement, or the part of one that lies between its blocks. */
static void parse_clause(struct parser *parser)
{
    if (AT_ANY(parser, "elseif", "else", "end"))
        close_scope(parser);
    if (accept(parser, "if") || accept(parser, "elseif") || accept(parser, "while")) {
        parse_test(parser);
    } else if (accept(parser, "until")) {
        parse_test(parser);
        close_scope(parser);
    } else if (AT_ANY(parser, "do", "then", "else", "repeat")) {
        skip(parser);
        open_scope(parser);
    } else if (accept(parser, "for")) {
        parse_for(parser);
    } else if (accept(parser, "local")) {
        parse_local(parser);
    } else if (at(parser, "function")) {
        parse_function(parser);
    } else if (accept(parser, "return")) {
        parse_return(parser);
    } else if (accept(parser, "::")) {
        skip_past(parser, "::");
    } else if (accept(parser, "goto") || AT_ANY(parser, "end", "break", ";")) {
        skip(parser);
    } else {
        parse_call_or_assignment(parser);
    }
}

/* A function's body with its "end", or the whole chunk. Its scope is open. */
static void parse_block(struct parser *parser)
{
    for (guint depth = parser->scopes->len; parser->scopes->len >= depth && !at_end(parser);)
        parse_clause(parser);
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
    g_autoptr(GStringChunk) texts = g_string_chunk_new(size);
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(struct variable));
    g_autoptr(GArray) scopes = g_array_new(FALSE, FALSE, sizeof(guint));
    struct parser parser = {.lexer = lexer_start(text, size),
                            .edits = edits,
                            .calls = calls,
                            .texts = texts,
                            .variables = variables,
                            .scopes = scopes};
    parse_block(&parser);
    g_array_sort(edits, compare_edits);

    GString *chunk = g_string_new(chunk_head);
    size_t copied = 0;
    for (guint i = 0; i < edits->len; i++) {
        const struct edit *edit = &g_array_index(edits, struct edit, i);
        g_string_append_len(chunk, text + copied, (gssize)(edit->offset - copied));
        g_string_append(chunk, edit->text);
        copied = edit->offset + edit->removed;
    }
    g_string_append_len(chunk, text + copied, (gssize)(size - copied));
    return g_string_append(chunk, "\nend");
}

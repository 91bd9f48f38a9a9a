#include "core/judge/device/ball_source.h"

#include <inttypes.h>

struct ball_writer ball_writer_create(const struct judge_dialect *dialect, GString *body)
{
    return (struct ball_writer){
        .dialect = dialect,
        .steps = g_string_new(NULL),
        .body = body,
        .has_op = g_string_new("0"),
        .step_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .tables = g_ptr_array_new(),
    };
}

void ball_writer_clear(struct ball_writer *writer)
{
    g_string_free(writer->steps, true);
    g_string_free(writer->has_op, true);
    g_hash_table_unref(writer->step_names);
    g_ptr_array_unref(writer->tables);
}

/* What enclose_rare calls for the commonest ops on floats. Each rule is named as narrowly as it can
 * be, since a driver compiles all that a call may reach before it drops any. */
static const char *const rare_calls[OP_COUNT] = {
    [OP_ADD] = "far_add(a, b)",
    [OP_SUB] = "far_add(a, any_ball_times_sign(b, -1.0))",
    [OP_MUL] = "far_product(a, b, 1.0)",
    [OP_DIV] = "far_product(a, b, -1.0)",
    [OP_NEG] = "any_ball_times_sign(a, -1.0)",
    [OP_ABS] = "any_ball_times_sign(a, a.head)",
    [OP_MIN] = "rare_extreme(a, b, -1.0)",
    [OP_MAX] = "rare_extreme(a, b, 1.0)",
    [OP_POW] = "rare_pow(a, b)",
    [OP_ATAN2] = "rare_atan2(a, b)",
};

static char *rare_call(struct rule rule, const char *arguments)
{
    if (rule.op == OP_WHERE)
        return g_strdup("ball_where(a, b, c)");
    if (op_compares(rule.op))
        return g_strdup_printf("rare_compare((enum op)%d, a, b)", rule.op);
    bool reduces_angle = rule.is_precise && (rule.op == OP_SIN || rule.op == OP_COS);
    if (rule.op == OP_SQRT ||
        (op_calls_library(rule.op) && op_info(rule.op)->arity == 1 && !reduces_angle))
        return g_strdup_printf("rare_function((enum op)%d, a)", rule.op);
    if (type_is_float(rule.operand_type) && rare_calls[rule.op])
        return g_strdup(rare_calls[rule.op]);
    return g_strdup_printf("enclose_rare(rule_of(%s), a, b, c)", arguments);
}

/* A function of three balls, unless one with these statements is there already. */
static const char *define_step(struct ball_writer *writer, const char *qualifiers,
                               const char *statements)
{
    char *name = g_hash_table_lookup(writer->step_names, statements);
    if (name)
        return name;
    name = g_strdup_printf("step_%u", g_hash_table_size(writer->step_names));
    g_string_append_printf(
        writer->steps, "%s struct ball %s(struct ball a, struct ball b, struct ball c)\n{\n%s}\n",
        qualifiers, name, statements);
    g_hash_table_insert(writer->step_names, g_strdup(statements), name);
    return name;
}

/* The rare rule stays out of line, where it costs the common path no registers. */
static const char *step_for(struct ball_writer *writer, struct rule rule, bool has_rare_rule)
{
    g_autofree char *arguments =
        g_strdup_printf("%d, %d, %d, %d, %d", rule.op, rule.type, rule.operand_type,
                        rule.is_precise, rule.operand_is_double);
    g_autofree char *call = rare_call(rule, arguments);
    g_autofree char *rare = g_strdup_printf("    return %s;\n", call);
    g_autofree char *otherwise =
        has_rare_rule
            ? g_strconcat(define_step(writer, writer->dialect->called, rare), "(a, b, c)", NULL)
            : g_strdup("ball_unknown()");
    g_autofree char *statements = g_strdup_printf(
        "    struct rule rule = rule_of(%s);\n"
        "    struct ball result = %s;\n"
        "    return rule_takes(rule, a, b) && ball_is_settled(result) ? result : %s;\n",
        arguments,
        op_calls_library(rule.op) ? "enclose_library_op(rule, a, b)"
                                  : "enclose_common(rule, a, b, c)",
        otherwise);
    if (!g_hash_table_contains(writer->step_names, statements))
        g_string_append_printf(writer->has_op, " || (op) == %d", rule.op);
    return define_step(writer, writer->dialect->inlined, statements);
}

guint ball_writer_table(struct ball_writer *writer, const struct table *table)
{
    guint number = writer->tables->len;
    if (g_ptr_array_find(writer->tables, table, &number))
        return number;
    g_ptr_array_add(writer->tables, (void *)table);
    g_string_append_printf(writer->steps, "%s uint64_t table_%u[] = {", writer->dialect->table,
                           number);
    for (uint32_t i = 0; i < table->length; i++)
        g_string_append_printf(writer->steps, "0x%" PRIx64 "UL, ", table->bits[i]);
    g_string_append(writer->steps, "};\n");
    return number;
}

/* A LOAD or a STORE. An index is tested in the register of the node's own result. */
static void write_access(struct ball_writer *writer, const struct ball_program *program,
                         const char *registers, uint32_t index)
{
    const struct node *node = &program->tape->nodes[index];
    const struct node *memory = &program->tape->nodes[node->operands[0]];
    const struct instruction *step = &program->instructions[index];
    g_autofree char *own = g_strdup_printf("%s%u", registers, step->result);
    g_autofree char *at = node_length(memory) > 0 ? g_strdup_printf("[(int)%s.head]", own) : NULL;
    if (at)
        g_string_append_printf(writer->body,
                               "%1$s = ball_as_index(%2$s%3$u, %4$u);\n        "
                               "if (!ball_is_absent(%1$s)) ",
                               own, registers, step->operands[node->operand_count - 1],
                               node_length(memory));
    if (memory->op == OP_TABLE)
        g_string_append_printf(writer->body, "%s = ball_of_bits((enum type)%d, table_%u%s);\n", own,
                               node->type, ball_writer_table(writer, memory->table), at);
    else if (node->op == OP_LOAD)
        g_string_append_printf(writer->body, "%s = %svariable_%u%s;\n", own, registers,
                               node->operands[0], at ? at : "");
    else
        g_string_append_printf(writer->body, "%1$svariable_%2$u%3$s = %1$s%4$u;%5$s\n", registers,
                               node->operands[0], at ? at : "", step->operands[1],
                               at ? " else is_lost = true;" : "");
}

static bool ends_limited_loop(const struct tape *tape, const struct node *node)
{
    return node->op == OP_END && tape->nodes[node->start].op == OP_LOOP &&
           tape->nodes[node->start].immediate > 0;
}

/* A point is lost once a condition, or the index of a STORE, is absent, and then no loop goes on.
 * It is lost too once its repeats of all the loops together pass the limit of any one. */
static void write_structure(struct ball_writer *writer, const struct ball_program *program,
                            const char *registers, uint32_t index)
{
    const struct node *node = &program->tape->nodes[index];
    uint32_t first = program->instructions[index].operands[0];
    GString *body = writer->body;
    if (node->op == OP_LOAD || node->op == OP_STORE)
        write_access(writer, program, registers, index);
    else if (node->op == OP_VARIABLE && node_length(node) == 0)
        g_string_append_printf(body, "struct ball %1$svariable_%2$u = %1$s%3$u;\n", registers,
                               index, first);
    else if (node->op == OP_VARIABLE)
        g_string_append_printf(body,
                               "struct ball %1$svariable_%2$u[%4$u];\n        "
                               "for (int k = 0; k < %4$u; k++) %1$svariable_%2$u[k] = %1$s%3$u;\n",
                               registers, index, first, node_length(node));
    else if (node->op == OP_IF)
        g_string_append_printf(
            body, "is_lost |= ball_is_absent(%1$s%2$u);\n        if (%1$s%2$u.head > 0) {\n",
            registers, first);
    else if (node->op == OP_LOOP)
        g_string_append(body, "\n#pragma unroll 1\n        while (!is_lost) {\n");
    else if (ends_limited_loop(program->tape, node))
        g_string_append_printf(body, "is_lost |= ++repeats > %" PRIu64 "; }\n",
                               MIN(program->tape->nodes[node->start].immediate, MOST_REPEATS));
    else
        g_string_append(body, node->op == OP_ELSE    ? "} else {\n"
                              : node->op == OP_BREAK ? "break;\n"
                              : node->op == OP_END   ? "}\n"
                                                     : "\n");
}

void ball_writer_add(struct ball_writer *writer, const struct ball_program *program,
                     const char *registers, const bool *rare_ops)
{
    GString *body = writer->body;
    for (uint32_t index = 0; index < program->register_count; index++)
        g_string_append_printf(body, "        struct ball %s%u;\n", registers, index);
    for (uint32_t i = 0; i < program->instruction_count; i++) {
        struct instruction step = program->instructions[i];
        g_string_append(body, "        ");
        if (program->tape && op_is_structure(step.rule.op)) {
            write_structure(writer, program, registers, i);
            continue;
        }
        g_string_append_printf(body, "%s%u = ", registers, step.result);
        if (step.rule.op == OP_INPUT)
            g_string_append_printf(body, "ball_of_bits((enum type)%d, input_%" PRIu64 ");\n",
                                   step.rule.type, step.immediate);
        else if (step.rule.op == OP_CONSTANT)
            g_string_append_printf(body, "ball_of_bits((enum type)%d, 0x%" PRIx64 "UL);\n",
                                   step.rule.type, step.immediate);
        else
            g_string_append_printf(body, "%1$s(%2$s%3$u, %2$s%4$u, %2$s%5$u);\n",
                                   step_for(writer, step.rule, !rare_ops || rare_ops[step.rule.op]),
                                   registers, step.operands[0], step.operands[1], step.operands[2]);
    }
}

/* As its words, which the compiler turns back into constants. */
void write_given_struct(GString *body, const char *type, const void *bytes, size_t size)
{
    size_t count = size / sizeof(uint64_t);
    g_string_append_printf(
        body, "        union { uint64_t words[%zu]; struct %s value; } given = {{", count, type);
    for (size_t i = 0; i < count; i++) {
        uint64_t word;
        memcpy(&word, (const uint64_t *)bytes + i, sizeof word);
        g_string_append_printf(body, "0x%" PRIx64 "UL, ", word);
    }
    g_string_append(body, "}};\n");
}

#include "core/page/run_page.h"

#include "core/page/case_data.h"
#include "core/page/document.h"

extern const char page_flip_script[], page_case_script[], page_run_script[];

struct run_page {
    const struct report *report;
    char *targets, *explain_words; /* as JSON */
    char **cases;                  /* likewise */
    size_t case_count;
};

static json_t *targets_data(const struct report_plan *plan, char *const *raw_flags)
{
    json_t *list = json_array();
    for (size_t i = 0; i < plan->target_count; i++) {
        const struct target_result *target = &plan->targets[i];
        json_array_append_new(
            list,
            json_pack("{so so so so so so so ss sb}", "name", quote_json(target->name), "device",
                      quote_json(target->device), "driver", quote_json(target->driver), "compiler",
                      quote_json(target->compiler), "flags", quote_json(target->flags), "rawFlags",
                      quote_json(raw_flags[i]), "ungranted", quote_json(target->ungranted), "kind",
                      target_kind(target), "isShown", i < plan->shown_count));
    }
    return list;
}

struct run_page *run_page_create(const struct report *report, const char *const *explain_words,
                                 char *const *raw_flags)
{
    struct run_page *page = g_new(struct run_page, 1);
    size_t word_count = explain_words ? g_strv_length((char **)explain_words) : 0;
    *page = (struct run_page){report, document_json(targets_data(&report->plan, raw_flags)),
                              document_json(document_texts(explain_words, word_count)),
                              g_new0(char *, report->plan.case_count), report->plan.case_count};
    return page;
}

void run_page_destroy(struct run_page *page)
{
    if (!page)
        return;
    for (size_t i = 0; i < page->case_count; i++)
        g_free(page->cases[i]);
    g_free(page->cases);
    g_free(page->targets);
    g_free(page->explain_words);
    g_free(page);
}

void run_page_add_case(struct run_page *page, size_t index, const struct case_result *result)
{
    page->cases[index] = document_json(case_data(page->report, index, result));
}

GString *run_page_text(const struct run_page *page)
{
    g_autoptr(GString) data = g_string_new(NULL);
    g_string_printf(data, "{\"targets\":%s,\"explainWords\":%s,\"cases\":[", page->targets,
                    page->explain_words);
    for (size_t i = 0; i < page->case_count; i++) {
        g_assert(page->cases[i]);
        g_string_append(data, i ? ",\n" : "\n");
        g_string_append(data, page->cases[i]);
    }
    g_string_append(data, "]}");
    return document_create(
        data->str, (const char *[]){page_flip_script, page_case_script, page_run_script, NULL});
}

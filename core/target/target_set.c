#include "core/target/target_set.h"
#include "core/base/error.h"

/* One --flags. */
struct flag_rule {
    const char *spelling;
    const char *named_device; /* interned; NULL if it has an index */
    const char *flags;
    bool is_used;
};

/* False if the device is given by part of its name. */
static bool target_device_index(const struct target *target, unsigned *index)
{
    guint64 number = 0;
    bool is_index = !*target->device ||
                    g_ascii_string_to_unsigned(target->device, 10, 0, UINT_MAX, &number, NULL);
    *index = (unsigned)number;
    return is_index;
}

/* The canonical name, except that a device given by part of its name stays so, and that all paths
 * to one recording are spelled alike. It is interned, so equal spellings have one address. */
static const char *target_spelling(const struct target *target)
{
    g_autofree char *real = target->recording ? realpath(target->recording, NULL) : NULL;
    unsigned index;
    bool is_index = target_device_index(target, &index);
    g_autofree char *name = target_name(target, index);
    g_autofree char *respelled = NULL;
    if (real)
        respelled = g_strconcat(TARGET_REPLAY_PREFIX, real, NULL);
    else if (!target->recording && !is_index)
        respelled =
            g_strconcat(target->backend, ":", target->device, name + strlen(target->backend), NULL);
    return g_intern_string(respelled ? respelled : name);
}

/* Returns the first target of a list, and moves past it. A comma belongs to a replay's path if that
 * is what names a file. */
static char *next_target_text(const char **list)
{
    const char *start = *list + strspn(*list, " "), *end = strchrnul(start, ',');
    for (const char *stop = end; g_str_has_prefix(start, TARGET_REPLAY_PREFIX);
         stop = strchrnul(stop + 1, ',')) {
        const char *path_start = start + strlen(TARGET_REPLAY_PREFIX);
        g_autofree char *path = g_strndup(path_start, (size_t)(stop - path_start));
        bool is_file = g_file_test(g_strchomp(path), G_FILE_TEST_IS_REGULAR);
        if (is_file)
            end = stop;
        if (is_file || !*stop)
            break;
    }
    *list = *end ? end + 1 : NULL;
    return g_strstrip(g_strndup(start, (size_t)(end - start)));
}

static enum status add_targets(GArray *targets, const char *list, struct error *err)
{
    for (const char *rest = list; rest;) {
        g_autofree char *text = next_target_text(&rest);
        struct target target;
        if (!*text)
            return error_set(err, STATUS_BAD_INPUT, "-t \"%s\" has an empty target", list);
        if (target_parse(text, &target, err) != STATUS_OK)
            return STATUS_BAD_INPUT;
        g_array_append_val(targets, target);
    }
    return STATUS_OK;
}

static struct flag_rule *rule_at(const GArray *rules, unsigned index)
{
    return &g_array_index(rules, struct flag_rule, index);
}

static enum status add_flag_rule(GArray *rules, const char *assignment, struct error *err)
{
    const char *flags = strchr(assignment, '=') + 1;
    g_autofree char *text = g_strndup(assignment, (size_t)(flags - 1 - assignment));
    struct target target;
    if (target_parse(text, &target, err) != STATUS_OK)
        return error_set(err, STATUS_BAD_INPUT, "--flags needs TARGET=FLAGS: %s", err->message);
    if (target.recording || !backend_find(target.backend)->takes_flags)
        return error_set(err, STATUS_BAD_INPUT, "--flags: %s takes no compiler flags",
                         target.backend);
    struct flag_rule rule = {.spelling = target_spelling(&target), .flags = flags};
    unsigned index;
    rule.named_device =
        target_device_index(&target, &index) ? NULL : g_intern_string(target.device);
    g_array_append_val(rules, rule);

    size_t size = 0;
    for (unsigned i = 0; i < rules->len; i++)
        if (rule_at(rules, i)->spelling == rule.spelling)
            size += strlen(rule_at(rules, i)->flags) + 1;
    if (size > sizeof target.options.flags)
        return error_set(err, STATUS_BAD_INPUT, "--flags: %s has more than %zu bytes of flags",
                         text, sizeof target.options.flags - 1);
    return STATUS_OK;
}

enum status target_names_check_path(const char *path, struct error *err)
{
    struct target target;
    if (g_file_test(path, G_FILE_TEST_EXISTS) || target_parse(path, &target, err) != STATUS_OK)
        return STATUS_OK;
    return error_set(err, STATUS_BAD_INPUT,
                     "there is no file %s; targets follow -t, joined by commas, as in -t cpu,%s",
                     path, path);
}

/* Stores a new list, even after a failure. */
static enum status parse_flag_rules(const struct target_request *request, GArray **rules,
                                    struct error *err)
{
    *rules = g_array_new(false, false, sizeof(struct flag_rule));
    enum status status = STATUS_OK;
    for (unsigned i = 0; i < request->flags->len && status == STATUS_OK; i++)
        status = add_flag_rule(*rules, request->flags->pdata[i], err);
    return status;
}

/* Gives target the --flags that are spelled as it is. */
static void give_flags(const GArray *rules, struct target *target)
{
    const char *spelling = target_spelling(target);
    /* Hardware is numbered first, so the GPU is also the default device. */
    g_autofree char *alias = target_wants_gpu(target) ? target_name(target, 0) : NULL;
    char *flags = target->options.flags;
    for (unsigned i = 0; i < rules->len; i++) {
        struct flag_rule *rule = rule_at(rules, i);
        if (rule->spelling != spelling && g_strcmp0(rule->spelling, alias) != 0)
            continue;
        rule->is_used = true;
        if (*flags)
            g_strlcat(flags, " ", sizeof target->options.flags);
        g_strlcat(flags, rule->flags, sizeof target->options.flags);
    }
}

char *target_request_recall_flags(const struct target_request *request, const char *name,
                                  const char *all_flags)
{
    struct target canonical;
    struct error ignored;
    if (target_parse(name, &canonical, &ignored) != STATUS_OK)
        return g_strdup("");
    g_autoptr(GArray) rules = NULL;
    parse_flag_rules(request, &rules, &ignored);
    GString *flags = g_string_new(NULL);
    for (unsigned i = 0; i < rules->len; i++) {
        const struct flag_rule *rule = rule_at(rules, i);
        struct target target = canonical;
        /* Only the flags themselves still tell which device a name stood for. */
        if (rule->named_device && all_flags && strstr(all_flags, rule->flags))
            g_strlcpy(target.device, rule->named_device, sizeof target.device);
        if (target_spelling(&target) == rule->spelling)
            g_string_append_printf(flags, "%s%s", flags->len ? " " : "", rule->flags);
    }
    return g_string_free(flags, false);
}

/* Refuses --flags that no target has been given. */
static enum status check_flags_used(const GArray *rules, struct error *err)
{
    for (unsigned i = 0; i < rules->len; i++)
        if (!rule_at(rules, i)->is_used)
            return error_set(err, STATUS_BAD_INPUT,
                             "--flags names %s, which does not run; spell it as in -t",
                             rule_at(rules, i)->spelling);
    return STATUS_OK;
}

char *target_request_spell(const struct target_request *request, struct target *target)
{
    g_autoptr(GArray) rules = NULL;
    struct error ignored;
    parse_flag_rules(request, &rules, &ignored);
    give_flags(rules, target);
    return g_strdup(target_spelling(target));
}

/* A target as it was spelled. Only its worker can tell which device that is, and so which
 * candidates are one and the same. */
struct candidate {
    struct run_target run;
    const struct backend *backend; /* NULL for a replay */
    const char *spelling;
    bool is_shown, is_baseline;

    /* Set by resolve, as is run.name. */
    enum status status;
    struct error problem;
    unsigned device_count;
    struct device_info device; /* zero if there is none */
    struct device_setup setup;

    size_t index; /* in the set's targets */
};

static void candidate_destroy(void *pointer)
{
    struct candidate *candidate = pointer;
    target_stop(&candidate->run);
    g_free(candidate->run.name);
    g_free(candidate);
}

static struct candidate *add_candidate(struct target_set *set, const struct target *target)
{
    const char *spelling = target_spelling(target);
    for (unsigned i = 0; i < set->candidates->len; i++) {
        struct candidate *known = set->candidates->pdata[i];
        if (known->spelling == spelling)
            return known;
    }
    struct candidate *candidate = g_new0(struct candidate, 1);
    candidate->run.target = *target;
    candidate->run.target.allows_native = set->request->allows_native;
    candidate->backend = backend_find(target->backend);
    candidate->spelling = spelling;
    give_flags(set->flag_rules, &candidate->run.target);
    g_ptr_array_add(set->candidates, candidate);
    return candidate;
}

static struct candidate *add_default(struct target_set *set, const struct backend *backend,
                                     unsigned device_index)
{
    struct target target = backend_default_target(backend);
    if (device_index > 0)
        g_snprintf(target.device, sizeof target.device, "%u", device_index);
    struct candidate *candidate = add_candidate(set, &target);
    candidate->is_shown = true;
    return candidate;
}

static bool may_run_as_written(const struct target_set *set, const struct backend *backend)
{
    return set->request->allows_native || !dialect_is_native(backend->dialect);
}

static bool backend_joins_case(const struct target_set *set, const struct backend *backend,
                               const struct case_spec *spec)
{
    if (backend->joins_for_source && may_run_as_written(set, backend) &&
        case_runs_source_in(spec, backend->dialect))
        return true;
    return backend->joins_for_relaxed && case_has_relaxed_ops(spec);
}

static void add_joiner(struct target_set *set, const struct backend *backend,
                       const GPtrArray *specs)
{
    unsigned first = 0;
    while (first < specs->len && !backend_joins_case(set, backend, specs->pdata[first]))
        first++;
    if (first == specs->len)
        return;
    struct target target = backend_default_target(backend);
    /* The ideal device joins as the ideal phone. */
    target.options.switches = backend->switches & SWITCH_MEDIUMP;
    struct candidate *candidate = add_candidate(set, &target);
    candidate->is_shown = candidate->run.only_joins = true;
    g_string_append_printf(set->joiners, "%s%s", set->joiners->len ? " " : "", candidate->spelling);
}

static bool is_named(const struct target_set *set)
{
    return set->request->names->len > 0;
}

enum status target_set_parse(struct target_set *set, const struct target_request *request,
                             struct error *err)
{
    *set = (struct target_set){
        .request = request,
        .candidates = g_ptr_array_new_with_free_func(candidate_destroy),
        .baselines = g_hash_table_new(NULL, NULL),
        .joiners = g_string_new(NULL),
    };
    GArray *named = set->named = g_array_new(false, false, sizeof(struct target));
    for (unsigned i = 0; i < request->names->len; i++)
        if (add_targets(named, request->names->pdata[i], err) != STATUS_OK)
            return STATUS_BAD_INPUT;
    enum status status = parse_flag_rules(request, &set->flag_rules, err);
    for (unsigned i = 0; i < named->len; i++)
        add_candidate(set, &g_array_index(named, struct target, i))->is_shown = true;
    /* The worker of a backend's first device also lists the others, so no driver starts twice. */
    for (size_t i = 0; backends[i] && !is_named(set); i++)
        if (backends[i]->is_default)
            add_default(set, backends[i], 0);
    return status;
}

static void start(const struct target_set *set, struct candidate *candidate)
{
    target_start(&candidate->run, (unsigned)set->request->threads, set->request->timeout_seconds);
}

static void resolve_builtin(struct candidate *candidate)
{
    struct interpreter_style style = run_builtin_style(&candidate->run.target);
    candidate->device = builtin_device(candidate->backend);
    candidate->device_count = 1;
    g_snprintf(candidate->setup.flags, sizeof candidate->setup.flags, "%s%s%s%s%s",
               style.ideal ? "correctly rounded functions" : "libm's functions",
               style.fuse ? ", products fused into sums" : ", nothing fused",
               style.flush ? ", f32 subnormals flushed" : ", subnormals kept",
               style.toward_zero ? ", rounding toward zero" : "",
               style.half      ? ", f32 done in f16"
               : style.mediump ? ", mediump done in f16"
                               : "");
}

static void resolve(struct candidate *candidate)
{
    if (candidate->run.name)
        return;
    const struct worker_facts *facts;
    candidate->status = target_await_start(&candidate->run, &facts, &candidate->problem);
    if (!facts) {
        candidate->run.name = target_name(&candidate->run.target, 0);
        if (candidate->backend)
            resolve_builtin(candidate);
        return;
    }
    candidate->device_count = facts->devices->len;

    /* Where the device did not open, only an index is sure to have picked it. */
    unsigned index;
    bool is_known = target_device_index(&candidate->run.target, &index);
    if (candidate->status == STATUS_OK) {
        is_known = true;
        index = facts->opened.index;
        candidate->setup = facts->opened.setup;
    }
    if (is_known && index < candidate->device_count)
        candidate->device = g_array_index(facts->devices, struct device_info, index);
    candidate->run.name =
        is_known ? target_name(&candidate->run.target, index) : g_strdup(candidate->spelling);
}

static int compare_defaults(const void *left, const void *right)
{
    const struct candidate *a = *(struct candidate *const *)left;
    const struct candidate *b = *(struct candidate *const *)right;
    if (a->backend == b->backend)
        return strverscmp(a->spelling, b->spelling);
    size_t i = 0;
    while (backends[i] && backends[i] != a->backend && backends[i] != b->backend)
        i++;
    return backends[i] == a->backend ? -1 : 1;
}

static void start_further_devices(struct target_set *set)
{
    for (size_t i = 0; backends[i]; i++) {
        if (!backends[i]->is_default)
            continue;
        struct candidate *first = add_default(set, backends[i], 0);
        resolve(first);
        for (unsigned device = 1; device < first->device_count; device++)
            start(set, add_default(set, backends[i], device));
    }
    g_ptr_array_sort(set->candidates, compare_defaults);
}

/* Decides what becomes of a candidate that did not start. */
static enum status check_start(const struct target_set *set, struct candidate *candidate,
                               struct error *err)
{
    if (candidate->status == STATUS_OK)
        return STATUS_OK;
    bool is_absent = candidate->status == STATUS_UNAVAILABLE;
    error_set(err, candidate->status, "%s %s: %s", candidate->spelling,
              is_absent ? "is absent" : "cannot start", candidate->problem.message);
    if (candidate->status == STATUS_BAD_INPUT ||
        (is_absent && candidate->is_shown && is_named(set)))
        return candidate->status;
    if (candidate->is_shown && !is_named(set) && (is_absent || candidate->device_count == 0)) {
        candidate->is_shown = false;
        if (!is_absent || candidate->device_count > 0)
            log_warning("%s", err->message);
    }
    return STATUS_OK;
}

static struct origin origin_of(const struct candidate *candidate)
{
    if (target_is_replay(&candidate->run))
        return *recording_origin(candidate->run.recording);
    return (struct origin){
        .texts = {[ORIGIN_TARGET] = candidate->run.name,
                  [ORIGIN_DEVICE] = candidate->device.name,
                  [ORIGIN_DRIVER] = candidate->device.driver,
                  [ORIGIN_COMPILER] = candidate->device.compiler,
                  [ORIGIN_FLAGS] = candidate->setup.flags,
                  [ORIGIN_RAW_FLAGS] = candidate->run.target.options.flags,
                  [ORIGIN_UNGRANTED] = candidate->setup.ungranted},
        .is_software = candidate->device.is_software,
    };
}

static void describe(struct target_set *set, const struct candidate *candidate)
{
    struct run_target *target = &set->targets[candidate->index];
    *target = candidate->run;
    target->origin = origin_of(candidate);
    target->files_stamp = candidate->setup.files_stamp;
    const char *const *texts = target->origin.texts;
    set->descriptions[candidate->index] = (struct target_result){
        .name = target->name,
        .device = (char *)texts[ORIGIN_DEVICE],
        .driver = (char *)texts[ORIGIN_DRIVER],
        .compiler = (char *)texts[ORIGIN_COMPILER],
        .flags = (char *)texts[ORIGIN_FLAGS],
        .ungranted = (char *)texts[ORIGIN_UNGRANTED],
        .source_extension = candidate->backend ? candidate->backend->source_extension : NULL,
        .is_software = target->origin.is_software,
    };
    const struct api_profile profile = {.name = texts[ORIGIN_TARGET],
                                        .raw_flags = texts[ORIGIN_RAW_FLAGS],
                                        .ungranted = texts[ORIGIN_UNGRANTED]};
    set->profiles[candidate->index] =
        api_profile_as_built(profile, texts[ORIGIN_FLAGS], texts[ORIGIN_COMPILER]);
}

/* Makes it one of the set's targets, unless one of the same name is there already. */
static enum status add_member(struct target_set *set, struct candidate *candidate,
                              struct error *err)
{
    for (size_t i = 0; i < set->count; i++) {
        if (!g_str_equal(set->targets[i].name, candidate->run.name))
            continue;
        const char *flags = candidate->run.target.options.flags;
        if (*flags && !g_str_equal(flags, set->targets[i].target.options.flags))
            return error_set(err, STATUS_BAD_INPUT,
                             "%s is %s, which already runs with other --flags", candidate->spelling,
                             candidate->run.name);
        candidate->index = i;
        target_stop(&candidate->run);
        return STATUS_OK;
    }
    candidate->index = set->count++;
    describe(set, candidate);
    return STATUS_OK;
}

static enum status add_members(struct target_set *set, struct error *err)
{
    GPtrArray *candidates = set->candidates;
    set->count = 0;
    set->targets = g_new(struct run_target, candidates->len);
    set->descriptions = g_new(struct target_result, candidates->len);
    set->profiles = g_new(struct api_profile, candidates->len);
    enum status status = STATUS_OK;
    for (unsigned i = 0; i < candidates->len && status == STATUS_OK; i++) {
        struct candidate *candidate = candidates->pdata[i];
        resolve(candidate);
        status = check_start(set, candidate, err);
        if (status == STATUS_OK && candidate->is_shown)
            status = add_member(set, candidate, err);
    }
    set->shown_count = set->count;
    for (unsigned i = 0; i < candidates->len && status == STATUS_OK; i++) {
        struct candidate *candidate = candidates->pdata[i];
        if (!candidate->is_shown && candidate->is_baseline)
            status = add_member(set, candidate, err);
    }
    return status;
}

/* A recording that a scenario names is looked for beside it first, as its other data is. */
static enum status add_baseline(struct target_set *set, const struct case_spec *spec,
                                struct error *err)
{
    struct target target;
    if (target_parse(spec->against_target, &target, err) != STATUS_OK)
        return STATUS_BAD_INPUT;
    if (target.recording && !g_path_is_absolute(target.recording)) {
        g_autofree char *folder = g_path_get_dirname(spec->file);
        g_autofree char *beside = g_build_filename(folder, target.recording, NULL);
        if (!g_str_equal(folder, ".") && g_file_test(beside, G_FILE_TEST_EXISTS))
            target.recording = g_intern_string(beside);
    }
    struct candidate *candidate = add_candidate(set, &target);
    candidate->is_baseline = true;
    g_hash_table_insert(set->baselines, (void *)spec, candidate);
    return STATUS_OK;
}

static bool read_recorded_target(const char *name, struct target *target)
{
    const struct backend *in_browser = backend_find_in_browser(name);
    if (in_browser) {
        *target = backend_default_target(in_browser);
        return true;
    }
    struct error ignored;
    return target_parse(name, target, &ignored) == STATUS_OK && !target->recording;
}

static enum status open_recording(struct run_target *replay, struct error *err)
{
    const char *path = replay->target.recording;
    enum status status = recording_open(path, &replay->recording, err);
    if (status != STATUS_OK)
        return status;
    const char *const *texts = recording_origin(replay->recording)->texts;
    struct target *target = &replay->target;
    if (!read_recorded_target(texts[ORIGIN_TARGET], target))
        return error_set(err, STATUS_BAD_INPUT,
                         "%s is of the target '%.100s', which this ulpscope lacks", path,
                         texts[ORIGIN_TARGET]);
    target->recording = path;
    g_strlcpy(target->options.flags, texts[ORIGIN_RAW_FLAGS], sizeof target->options.flags);
    return STATUS_OK;
}

/* Refuses a recording that has none of the cases that need it, or has one in another form. */
static enum status check_recording(const struct target_set *set, const GPtrArray *specs,
                                   const struct candidate *candidate, struct error *err)
{
    const struct recording *recording = candidate->run.recording;
    const struct case_spec *first = NULL;
    bool has_any = false;
    for (unsigned i = 0; i < specs->len; i++) {
        const struct case_spec *spec = specs->pdata[i];
        if (!candidate->is_shown && g_hash_table_lookup(set->baselines, spec) != candidate)
            continue;
        first = first ? first : spec;
        const struct recorded_case *recorded;
        enum status status = recording_find(recording, spec, spec->expression, &recorded, err);
        has_any |= status != STATUS_UNAVAILABLE;
        if (status == STATUS_OK && spec->baseline == BASELINE_SAME_TARGET)
            status = recording_find(recording, spec, spec->against, &recorded, err);
        if (status == STATUS_BAD_INPUT)
            return error_set(err, status, "%s:%d: %s", spec->file, spec->line, err->message);
    }
    if (has_any || !first)
        return STATUS_OK;
    g_autofree char *held = recording_list_cases(recording);
    return error_set(
        err, STATUS_BAD_INPUT,
        "%s is a recording of another scenario or other cases: it has %s, but not %s/%s",
        candidate->run.target.recording, held, first->scenario, first->name);
}

/* A target that the user or the case names would otherwise run the translation in silence. */
static enum status check_native_is_allowed(const struct target_set *set,
                                           const struct case_spec *spec, struct error *err)
{
    for (unsigned i = 0; i < set->candidates->len; i++) {
        const struct candidate *candidate = set->candidates->pdata[i];
        const struct backend *backend = candidate->backend;
        bool is_asked = (candidate->is_shown && is_named(set)) ||
                        g_hash_table_lookup(set->baselines, spec) == candidate;
        if (is_asked && backend && !may_run_as_written(set, backend) &&
            !(candidate->run.target.options.switches & SWITCH_TRANSLATED) &&
            case_runs_source_in(spec, backend->dialect))
            return error_set(
                err, STATUS_BAD_INPUT,
                "%s:%d: %s would run the code that \"%s\" imports as written, and such "
                "code can do anything to this machine; if you trust it, add "
                "--allow-native, or else name %s/translated",
                spec->file, spec->line, candidate->spelling, spec->name, candidate->spelling);
    }
    return STATUS_OK;
}

enum status target_set_check(struct target_set *set, const GPtrArray *specs, struct error *err)
{
    for (unsigned i = 0; i < specs->len; i++) {
        const struct case_spec *spec = specs->pdata[i];
        if (spec->baseline == BASELINE_TARGET && add_baseline(set, spec, err) != STATUS_OK)
            return STATUS_BAD_INPUT;
        if (check_native_is_allowed(set, spec, err) != STATUS_OK)
            return STATUS_BAD_INPUT;
    }
    /* Without -t, --flags may name a device that has yet to be found. */
    return is_named(set) ? check_flags_used(set->flag_rules, err) : STATUS_OK;
}

enum status target_set_start(struct target_set *set, const GPtrArray *specs, struct error *err)
{
    enum status status = target_set_check(set, specs, err);
    for (unsigned i = 0; i < set->candidates->len && status == STATUS_OK; i++) {
        struct candidate *candidate = set->candidates->pdata[i];
        if (!candidate->run.target.recording)
            continue;
        status = open_recording(&candidate->run, err);
        if (status == STATUS_OK)
            status = check_recording(set, specs, candidate, err);
    }
    if (status != STATUS_OK)
        return status;

    for (size_t i = 0; backends[i] && !is_named(set); i++)
        add_joiner(set, backends[i], specs);
    for (unsigned i = 0; i < set->candidates->len; i++)
        start(set, set->candidates->pdata[i]);
    if (!is_named(set))
        start_further_devices(set);
    status = check_flags_used(set->flag_rules, err);
    return status == STATUS_OK ? add_members(set, err) : status;
}

size_t target_set_baseline(const struct target_set *set, const struct case_spec *spec)
{
    const struct candidate *candidate = g_hash_table_lookup(set->baselines, spec);
    return candidate ? candidate->index : 0;
}

size_t target_set_list_places(const struct target_set *set, const struct case_spec *spec,
                              size_t *places)
{
    size_t count = 0;
    for (size_t t = 0; t < set->shown_count; t++) {
        const struct run_target *target = &set->targets[t];
        if (!target->only_joins ||
            backend_joins_case(set, backend_find(target->target.backend), spec))
            places[count++] = t;
    }
    return count;
}

void target_set_clear(struct target_set *set)
{
    for (unsigned i = 0; set->candidates && i < set->candidates->len; i++)
        target_dismiss(&((struct candidate *)set->candidates->pdata[i])->run);
    if (set->joiners)
        g_string_free(g_steal_pointer(&set->joiners), true);
    g_clear_pointer(&set->targets, g_free);
    g_clear_pointer(&set->descriptions, g_free);
    g_clear_pointer(&set->profiles, g_free);
    g_clear_pointer(&set->baselines, g_hash_table_unref);
    g_clear_pointer(&set->candidates, g_ptr_array_unref);
    g_clear_pointer(&set->flag_rules, g_array_unref);
    g_clear_pointer(&set->named, g_array_unref);
}

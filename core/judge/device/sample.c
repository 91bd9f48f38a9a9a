/* Finds what a case asks of a device's judge by enclosing a sample of its points on the host. */
#include "core/judge/device/plan.h"

#include "core/ir/plane.h"
#include "core/judge/extremes.h"

enum {
    SAMPLE_STRIPS = 256,
    STRIPS_WITH_LOOPS = 8, /* too few to show that a rule is not needed */
};

struct sample {
    const struct device_plan *plan;
    const struct judge_config *config;
    bool rare_ops[OP_COUNT], has_extremes;
    bool is_open[SAMPLE_STRIPS];
};

/* Whether the judge could decide the result that is nearest to the ball. */
static bool is_narrow_enough(struct sample *sample, struct criteria criteria, enum type type,
                             struct ball exact)
{
    if (ball_is_absent(exact) || !type_is_float(type))
        return !ball_is(exact, ABSENT_UNKNOWN) && !ball_is(exact, ABSENT_UNFINISHED);
    criteria.rms_limit = -1;
    double nearest = ball_is_far(exact) ? copysign(exp(exact.tail), exact.head) : exact.head;
    struct ball got = ball_of_bits(type, float_from_double(type, nearest));
    if (judge_point(criteria, exact, got).counts != COUNTED(COUNT_UNRESOLVED))
        return true;
    bool is_extreme =
        type == TYPE_F64 && ball_is_sharp(exact) &&
        judge_extreme(criteria, exact, got.head, UNBOUNDED).counts != COUNTED(COUNT_UNRESOLVED);
    sample->has_extremes |= is_extreme;
    return is_extreme;
}

/* The strips start at the domain's first point and end at its last, where its extremes are. */
static size_t fill_strip(const struct domain *domain, size_t strip, size_t strip_count,
                         union lane_plane *planes)
{
    size_t count = MIN(domain->point_count, STRIP_POINTS);
    uint64_t first =
        (uint64_t)((__uint128_t)(domain->point_count - count) * strip / (strip_count - 1));
    for (uint32_t k = 0; k < domain->axis_count; k++)
        domain_fill(domain, k, first, count, &planes[k]);
    return count;
}

static bool leaves_point_open(struct sample *sample, const struct team *team,
                              const struct enclosure *only, const struct enclosure *baseline,
                              size_t lane)
{
    uint64_t exclusion =
        only ? exclusion_of_condition(strip_get(enclosure_output(only, 0), lane)) : 0;
    if (exclusion != 0 || !baseline)
        return exclusion == COUNTED(COUNT_UNRESOLVED);
    for (uint32_t i = 0; i < team->row_count; i++) {
        uint32_t output = team->rows[i] / sample->plan->target_count;
        if ((i == 0 || output != team->rows[i - 1] / sample->plan->target_count) &&
            !is_narrow_enough(sample, sample->config->criteria[team->rows[i]],
                              sample->plan->spec->expression->outputs[output].type,
                              strip_get(enclosure_output(baseline, output), lane)))
            return true;
    }
    return false;
}

static bool has_loop(const struct reference *reference)
{
    return reference && tape_has_op(reference->tape, OP_LOOP);
}

static void sample_team(struct sample *sample, const struct team *team)
{
    const struct domain *domain = &sample->plan->spec->domain;
    const struct reference *references[] = {team->only, team->baseline};
    struct enclosure *enclosures[2];
    for (int k = 0; k < 2; k++)
        enclosures[k] = references[k] ? enclosure_create(references[k]->first, isa_best()) : NULL;
    bool has_loops = has_loop(team->only) || has_loop(team->baseline);
    size_t strip_count = has_loops ? STRIPS_WITH_LOOPS : SAMPLE_STRIPS;
    g_autofree union lane_plane *planes = g_new0(union lane_plane, MAX(domain->axis_count, 1));
    const void *inputs[TAPE_MAX_INPUTS];
    for (uint32_t k = 0; k < domain->axis_count; k++)
        inputs[k] = &planes[k];

    for (size_t strip = 0; strip < strip_count; strip++) {
        size_t count = fill_strip(domain, strip, strip_count, planes);
        for (int k = 0; k < 2; k++)
            if (enclosures[k])
                enclosure_run(enclosures[k], inputs, count);
        bool is_open = false;
        for (size_t lane = 0; lane < count && !is_open; lane++)
            is_open = leaves_point_open(sample, team, enclosures[0], enclosures[1], lane);
        size_t weight = SAMPLE_STRIPS / strip_count;
        for (size_t i = 0; i < weight; i++)
            sample->is_open[strip * weight + i] |= is_open;
    }
    for (int k = 0; k < 2; k++) {
        for (enum op op = 0; enclosures[k] && op < OP_COUNT; op++)
            sample->rare_ops[op] |=
                has_loops || enclosure_may_have_taken_rare_rule(enclosures[k], op);
        enclosure_destroy(enclosures[k]);
    }
}

double device_plan_sample(struct device_plan *plan, const struct judge_config *config)
{
    struct sample sample = {plan, .config = config};
    for (guint index = 0; index < plan->teams->len; index++)
        sample_team(&sample, device_plan_team(plan, index));
    memcpy(plan->rare_ops, sample.rare_ops, sizeof sample.rare_ops);
    plan->has_extremes = sample.has_extremes;

    double share = 0;
    for (size_t strip = 0; strip < SAMPLE_STRIPS; strip++)
        share += sample.is_open[strip] / (double)SAMPLE_STRIPS;
    /* Where points come in no order, each strip of a chunk may open it. */
    const struct domain *domain = &plan->spec->domain;
    for (uint32_t k = 0; k < domain->axis_count; k++)
        if (axis_is_random(&domain->axes[k]) && domain->axes[k].stride == 1)
            return 1 - pow(1 - share, (double)CHUNK_POINTS / STRIP_POINTS);
    return share;
}

#include "core/judge/squares.h"

#include "core/judge/figure.h"

/* The fast tiers lose less than this only to underflow, as in erf(30). MPFR would take over 1,000
 * bits at each such point, so only a tolerance sends them there. */
#define UNDERFLOWN_REL 0x1p-853

/* The lanes whose slack could move the strip's rms, or the row's at its limit, by 2^-11. */
static size_t find_vague(const struct judge *judge, const struct hearing *hearing, uint16_t *lanes)
{
    const struct verdicts *v = &judge->verdicts;
    double greatest = 0;
    for (size_t i = 0; i < hearing->count; i++)
        greatest = greater(greatest, v->abs[i] - v->abs_slack[i]);
    double least_rms = greatest / sqrt(STRIP_POINTS);
    double limit = judge->docket->criteria[hearing->row].rms_limit;
    double least_judged_rms = limit < 0 ? UNBOUNDED : greater(least_rms, limit);

    double negligible = figure_negligible_abs(hearing->type);
    size_t count = 0;
    for (size_t i = 0; i < hearing->count; i++) {
        bool is_cheap =
            case_is_small(judge->docket->spec) && v->rel[i] + v->rel_slack[i] > UNDERFLOWN_REL;
        double scale = greater(v->abs[i], is_cheap ? least_rms : least_judged_rms);
        if (v->abs_slack[i] > 0x1p-12 * scale && v->abs[i] + v->abs_slack[i] > negligible)
            lanes[count++] = (uint16_t)i;
    }
    return count;
}

void squares_settle(struct judge *judge, const struct hearing *hearing, struct chunk *part)
{
    uint16_t lanes[STRIP_POINTS];
    size_t count = find_vague(judge, hearing, lanes);
    if (count == 0)
        return;
    hearing_sharpen_lanes(judge, hearing, lanes, count);
    count = find_vague(judge, hearing, lanes);
    for (size_t i = 0; i < count; i++) {
        double figure = hearing_confirm_figure(hearing, lanes[i], FIGURE_ABS);
        if (!isnan(figure)) {
            judge->verdicts.abs[lanes[i]] = figure;
            judge->verdicts.abs_slack[lanes[i]] = 0;
        }
    }
    judge->loops->sum_squares(&judge->verdicts, hearing->count, part);
}

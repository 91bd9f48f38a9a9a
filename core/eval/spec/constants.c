#include "core/eval/spec/constants.h"

#include "core/ir/function.h"

bool step_is_guarded(const struct step *step)
{
    return type_is_float(step->type) && step->freedoms & GUARDS;
}

struct guard guard_of(const struct step *step)
{
    /* A result that rounds up to the least normal may be flushed all the same. */
    double least_kept = grid_of(step->format).least_normal;
    least_kept *= step->action == ACTION_COMPUTE ? OUTWARD : 1;
    bool is_finite = step->freedoms & MAY_ASSUME_FINITE;
    bool is_signless = is_finite || step->freedoms & MAY_LOSE_ZERO_SIGN;
    return guard_with(step->freedoms & MAY_FLUSH ? least_kept : 0, is_signless ? 0 : -UNBOUNDED,
                      is_finite ? step->limit : (double)NAN, step->blame);
}

static enum slack_form slack_form_of(unsigned traits)
{
    return traits & TRAIT_WHOLE_SLOPE    ? SLACK_WHOLE_SLOPE
           : traits & TRAIT_SCALED       ? SLACK_SCALED
           : traits & TRAIT_NEAR_ONE     ? SLACK_NEAR_ONE
           : traits & TRAIT_FAR_ABSOLUTE ? SLACK_FAR_ABSOLUTE
                                         : SLACK_PLAIN;
}

static enum escape escape_of(enum op op, enum shape shape)
{
    return op == OP_FMOD            ? ESCAPE_AT_JUMP
           : op == OP_POW           ? ESCAPE_AT_NEGATIVE_BASE
           : shape == SHAPE_TANGENT ? ESCAPE_AT_POLE
           : shape == SHAPE_TURNING ? ESCAPE_AT_TURN
           : shape == SHAPE_UNKNOWN ? ESCAPE_ANYWHERE
                                    : ESCAPE_NEVER;
}

static void add_function(struct computation *rule, const struct step *step,
                         const struct function_rule *function)
{
    enum shape shape = function->shape;
    struct range domain = range_of(function->from.exists ? function->from.at : -UNBOUNDED,
                                   function->to.exists ? function->to.at : UNBOUNDED, 0);
    domain = with_zeros_if(range_has_zero(domain), domain);
    rule->least = domain.low;
    rule->greatest = domain.high;
    if (shape == SHAPE_SINE || shape == SHAPE_COSINE)
        rule->wave_rate = function->takes_half_turns ? 3.1416 : 1.0;
    rule->pole_width = function->takes_half_turns ? 0.125 : 0.5;
    rule->escape = escape_of(step->op, shape);
    rule->is_periodic = shape_is_periodic(shape);
    /* At a pole, the two zeros may give the two infinities. */
    rule->turns_at_zero = shape == SHAPE_VALLEY || shape == SHAPE_BESPOKE ||
                          (function->from.is_pole && function->from.at == 0) ||
                          (function->to.is_pole && function->to.at == 0);
    rule->may_drop_nan = step->op == OP_POW || step->op == OP_HYPOT || shape == SHAPE_UNKNOWN;
    rule->nan_hides_numbers |= rule->wave_rate > 0;
    /* No API speaks of the zero of erfcinv. */
    rule->keeps_zeros = step->op != OP_ERFCINV && step->direction == DIRECTION_INWARD &&
                        !(step->freedoms & MAY_ASSUME_FINITE);
}

struct computation computation_of(const struct step *step)
{
    struct grid grid = grid_of(step->format);
    bool counts_steps = step->traits & TRAIT_COUNTS_STEPS;
    bool saturates = step->direction == DIRECTION_OUTWARD || step->freedoms & MAY_ROUND_EITHER_WAY;
    struct computation rule = {
        .least = -UNBOUNDED,
        .greatest = UNBOUNDED,
        .slack = {step->ulps, step->absolute, step->relative, counts_steps ? 1 : 0},
        .slope = step->slope,
        .half_step = counts_steps ? 0.5 : 0,
        .rounding = {.grid = grid,
                     .overflow = saturates ? grid.greatest : UNBOUNDED,
                     .unrounded_offset = step->freedoms & MAY_KEEP_PRECISION ? 0 : UNBOUNDED},
        .blame = step->blame,
        .direction = step->direction,
        .form = slack_form_of(step->traits),
        .arity = (uint16_t)op_info(step->op)->arity,
        .is_f64 = step->format == TYPE_F64,
        .turns_at_zero = step->op == OP_MUL || step->op == OP_DIV || step->op == OP_FMA,
        .nan_hides_numbers = op_info(step->op)->arity > 1,
    };
    if (function_rule(step->op))
        add_function(&rule, step, function_rule(step->op));
    return rule;
}

bool step_is_arithmetic(const struct step *step)
{
    return step->op == OP_ADD || step->op == OP_SUB || step->op == OP_MUL;
}

bool step_rounds_any_half(const struct step *step)
{
    return step->traits & TRAIT_ANY_HALF;
}

double any_subnormal_of(const struct step *step)
{
    if (!(step->traits & TRAIT_ANY_SUBNORMAL) || !(step->freedoms & MAY_FLUSH))
        return 0;
    struct grid grid = grid_of(step->format);
    return grid.least_normal * (1 - grid.spacing);
}

struct cluster_format cluster_format_of(const struct step *step)
{
    struct grid grid = grid_of(step->format);
    /* A product of divisors must stay normal. */
    return cluster_format_with(grid.spacing,
                               grid.least_normal * (step->freedoms & MAY_FLUSH ? 1 : grid.spacing),
                               lesser(step->limit, 1 / grid.least_normal), step->blame);
}

#include "core/judge/plot/axis.h"

#include "core/base/simd/isa.h"
#include "core/ir/plane.h"
#include "core/judge/chunk.h"

static void span_listed_values(struct plot_axis *axis)
{
    axis->low = INFINITY;
    axis->high = -INFINITY;
    for (uint64_t i = 0; i < axis->count; i++) {
        double coordinate =
            coordinate_of(axis->source->type, axis->spacing, axis->source->values[i]);
        axis->low = MIN(axis->low, coordinate);
        axis->high = isnan(coordinate) ? INFINITY : MAX(axis->high, coordinate);
    }
}

static void space_by_value(struct plot_axis *axis)
{
    const struct axis *source = axis->source;
    enum type type = source->type;
    axis->spacing = SPACING_LINEAR;
    if (axis_is_uniform(source)) {
        axis->low = number_of(type, source->low);
        axis->high = number_of(type, source->high);
    } else if (source->kind == AXIS_FILE) {
        span_listed_values(axis);
        bool spans_decades = axis->low > 0 && axis->high > 1e4 * axis->low;
        if (type_is_float(type) && (spans_decades || !isfinite(axis->high - axis->low))) {
            axis->spacing = SPACING_ORDINAL;
            span_listed_values(axis);
        }
    } else if (type_is_float(type)) {
        axis->spacing = SPACING_ORDINAL;
        axis->low = signed_rank(type, type_mask(type));
        axis->high = -axis->low;
    } else {
        uint64_t lowest = type_is_signed_integer(type) ? type_sign_bit(type) : 0;
        axis->low = number_of(type, lowest);
        axis->high = number_of(type, lowest ^ type_mask(type));
    }
}

static bool comes_in_no_order(const struct axis *source)
{
    return axis_is_random(source) || source->kind == AXIS_FILE;
}

void plot_axis_set_span(struct plot_axis *axis, uint64_t span)
{
    axis->span = span;
    axis->bins = (uint32_t)MIN((axis->count - 1) / span + 1, UINT32_MAX);
}

struct plot_axis plot_axis_of_input(const struct domain *domain, uint32_t input, uint32_t max_bins)
{
    const struct axis *source = &domain->axes[input];
    struct plot_axis axis = {
        .domain = domain, .source = source, .stride = source->stride, .count = source->count};
    if (comes_in_no_order(source)) {
        space_by_value(&axis);
        axis.bins = max_bins;
    } else {
        plot_axis_set_span(&axis, (axis.count - 1) / max_bins + 1);
    }
    return axis;
}

struct plot_axis plot_axis_of_side(const struct domain *domain, uint64_t stride, uint64_t count)
{
    struct plot_axis axis = {.domain = domain, .stride = stride, .count = count};
    for (uint32_t input = 0; input < domain->axis_count && !axis.source; input++) {
        const struct axis *source = &domain->axes[input];
        if (source->stride == stride && source->count == count && !comes_in_no_order(source))
            axis.source = source;
    }
    plot_axis_set_span(&axis, 1);
    return axis;
}

uint32_t plot_axis_input(const struct plot_axis *axis)
{
    return (uint32_t)(axis->source - axis->domain->axes);
}

static void bin_by_position(const struct plot_axis *axis, uint64_t first, size_t count,
                            uint32_t *bins)
{
    uint64_t width = axis->stride * axis->count, bin_width = axis->stride * axis->span;
    for (size_t done = 0; done < count;) {
        uint64_t x = (first + done) % width, bin = x / bin_width;
        size_t end = done + MIN(MIN((bin + 1) * bin_width, width) - x, count - done);
        for (; done < end; done++)
            bins[done] = (uint32_t)bin;
    }
}

PORTABLE void find_coordinates(enum type type, enum plot_spacing spacing, const void *plane,
                               size_t count, double *coordinates)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        coordinates[i] = coordinate_of(type, spacing, plane_get(type, plane, i));
}

VECTORISED static void bin_by_value(const struct plot_axis *axis, const void *plane, size_t count,
                                    uint32_t *bins)
{
    double coordinates[CHUNK_POINTS];
    /* The commonest axis has a loop of its own. */
    if (axis->source->type == TYPE_F32 && axis->spacing == SPACING_LINEAR)
        find_coordinates(TYPE_F32, SPACING_LINEAR, plane, count, coordinates);
    else
        find_coordinates(axis->source->type, axis->spacing, plane, count, coordinates);
    double low = axis->low, high = axis->high;
    int32_t bin_count = (int32_t)axis->bins;
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        bins[i] = bin_of_coordinate(low, high, bin_count, coordinates[i]);
}

void plot_axis_bin_points(const struct plot_axis *axis, uint64_t first, size_t count,
                          uint32_t *bins)
{
    if (axis->spacing == SPACING_POSITION) {
        bin_by_position(axis, first, count, bins);
        return;
    }
    g_autofree void *plane = g_malloc(count * sizeof(uint64_t));
    domain_fill(axis->domain, plot_axis_input(axis), first, count, plane);
    bin_by_value(axis, plane, count, bins);
}

static bool has_negatives_last(const struct plot_axis *axis)
{
    const struct axis *source = axis->source;
    return source && source->kind == AXIS_EVERY_PATTERN &&
           (type_is_float(source->type) || type_is_signed_integer(source->type));
}

/* For positions and for bins alike: under every(T), their count is a power of two. */
static uint64_t stored_index(const struct plot_axis *axis, uint64_t drawn, uint64_t count)
{
    if (!has_negatives_last(axis))
        return drawn;
    return type_is_float(axis->source->type) && drawn < count / 2 ? count - 1 - drawn
                                                                  : drawn ^ count / 2;
}

static uint64_t drawn_position(const struct plot_axis *axis, uint64_t stored)
{
    uint64_t count = axis->count;
    if (!has_negatives_last(axis))
        return stored;
    return type_is_float(axis->source->type) && stored >= count / 2 ? count - 1 - stored
                                                                    : stored ^ count / 2;
}

uint32_t plot_axis_stored_bin(const struct plot_axis *axis, uint32_t drawn_bin)
{
    return (uint32_t)stored_index(axis, drawn_bin, axis->bins);
}

double plot_axis_share_of_point(const struct plot_axis *axis, uint64_t point)
{
    if (axis->spacing != SPACING_POSITION) {
        uint64_t bits = domain_input(axis->domain, plot_axis_input(axis), point);
        return share_between(axis->low, axis->high,
                             coordinate_of(axis->source->type, axis->spacing, bits));
    }
    uint64_t position = drawn_position(axis, point / axis->stride % axis->count);
    return ((double)position + 0.5) / (double)axis->count;
}

uint64_t plot_axis_bits_at(const struct plot_axis *axis, uint64_t drawn_position)
{
    uint64_t position = stored_index(axis, drawn_position, axis->count);
    return domain_input(axis->domain, plot_axis_input(axis), position * axis->stride);
}

static double ordered_number(enum type type, uint64_t bits)
{
    double number = number_of(type, bits);
    if (isnan(number))
        return bits & type_sign_bit(type) ? -INFINITY : INFINITY;
    return number;
}

double plot_axis_value_at(const struct plot_axis *axis, double share)
{
    if (axis->spacing == SPACING_POSITION) {
        uint64_t position = MIN((uint64_t)(share * (double)axis->count), axis->count - 1);
        if (!axis->source)
            return (double)position;
        return ordered_number(axis->source->type, plot_axis_bits_at(axis, position));
    }
    double coordinate = axis->low * (1 - share) + axis->high * share;
    if (axis->spacing == SPACING_LINEAR)
        return coordinate;
    enum type type = axis->source->type;
    uint64_t magnitude = MIN((uint64_t)fabs(coordinate), float_overflow_bits(type));
    return copysign(float_to_double(type, magnitude), coordinate);
}

struct bin_range plot_axis_bins_under(const struct plot_axis *axis, int pixel, int pixel_count)
{
    /* A short last bin takes only its share of the pixels. */
    double length =
        axis->spacing == SPACING_POSITION ? (double)axis->count / (double)axis->span : axis->bins;
    uint32_t first = (uint32_t)(length * pixel / pixel_count);
    uint32_t next = (uint32_t)(length * (pixel + 1) / pixel_count);
    if (pixel + 1 == pixel_count)
        next = axis->bins;
    return (struct bin_range){first, MAX(next, first + 1) - 1};
}

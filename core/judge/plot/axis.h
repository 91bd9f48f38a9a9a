/* How one input is cut into bins, and where its points lie along a drawn axis. */
#pragma once

#include "core/case/domain.h"
#include "core/judge/plot/bins.h"

struct plot_axis {
    const struct domain *domain;
    const struct axis *source; /* NULL where positions are only numbered, as an image's are */
    enum plot_spacing spacing;
    uint32_t bins;
    uint64_t stride, count; /* point i is at position i / stride % count */
    uint64_t span;          /* SPACING_POSITION: the positions in each bin but the last */
    double low, high;       /* otherwise: the ends, as values or as ranks */
};

struct plot_axis plot_axis_of_input(const struct domain *domain, uint32_t input, uint32_t max_bins);

/* One side of a 2-D domain, with a bin for each position. */
struct plot_axis plot_axis_of_side(const struct domain *domain, uint64_t stride, uint64_t count);

/* The number of its source among the inputs. */
uint32_t plot_axis_input(const struct plot_axis *axis);

void plot_axis_set_span(struct plot_axis *axis, uint64_t span);

/* The bin of each of these points, at most a chunk of them. */
void plot_axis_bin_points(const struct plot_axis *axis, uint64_t first, size_t count,
                          uint32_t *bins);

/* Drawn axes ascend, though every(T) counts through the negative numbers last. These functions
 * speak of the drawn order; a share runs from 0 at the axis's start to 1 at its end. */

double plot_axis_share_of_point(const struct plot_axis *axis, uint64_t point);

/* The input there, a NaN counting as the infinity of its sign; with no source, the position. */
double plot_axis_value_at(const struct plot_axis *axis, double share);

/* The input's bits at a drawn position. The axis has a source and SPACING_POSITION. */
uint64_t plot_axis_bits_at(const struct plot_axis *axis, uint64_t drawn_position);

struct bin_range {
    uint32_t first, last;
};

/* The drawn bins that a pixel shows. Every bin is under some pixel. */
struct bin_range plot_axis_bins_under(const struct plot_axis *axis, int pixel, int pixel_count);
uint32_t plot_axis_stored_bin(const struct plot_axis *axis, uint32_t drawn_bin);

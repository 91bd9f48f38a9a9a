/* The special functions, as struct function_rule wants them where MPFR has none of that form. */
#pragma once

#include <mpfr.h>

/* Each rounds correctly and returns the ternary value, as MPFR's own functions do. */
int special_lgamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);
int special_j1(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);
int special_erfc(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);
int special_normcdf(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);

/* These two take no operand so close to the least of MPFR's numbers that a step would underflow. */
int special_erfinv(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);
int special_erfcinv(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t rounding);

/* The directions of SHAPE_TURNING. */
int direction_of_lgamma(mpfr_srcptr low, mpfr_srcptr high);
int direction_of_tgamma(mpfr_srcptr low, mpfr_srcptr high);
int direction_of_j0(mpfr_srcptr low, mpfr_srcptr high);
int direction_of_j1(mpfr_srcptr low, mpfr_srcptr high);
int direction_of_y0(mpfr_srcptr low, mpfr_srcptr high);
int direction_of_y1(mpfr_srcptr low, mpfr_srcptr high);

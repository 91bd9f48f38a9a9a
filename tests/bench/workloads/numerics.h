/* Routines of the kind that a simulation or an audio engine keeps in a header. */
#include <math.h>
#include <stdint.h>
#include <string.h>

static inline float quick_log2(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    float exponent = (float)((int)(bits >> 23) - 127);
    bits = (bits & 0x7fffff) | 0x3f800000;
    float m;
    memcpy(&m, &bits, sizeof m);
    float s = (m - 1) / (m + 1), s2 = s * s;
    return exponent + s * (2.88539F + s2 * (0.961797F + s2 * (0.577078F + s2 * 0.4342F)));
}

static inline double eccentric_anomaly(double mean, double eccentricity)
{
    double angle = mean;
    for (int i = 0; i < 6; i++)
        angle -= (angle - eccentricity * sin(angle) - mean) / (1 - eccentricity * cos(angle));
    return angle;
}

static inline double call_price(double spot, double volatility, double years)
{
    double spread = volatility * sqrt(years);
    double upper = (log(spot / 100) + 0.03 * years) / spread + spread / 2;
    return spot * erfc(-upper * M_SQRT1_2) / 2 -
           50 * exp(-0.03 * years) * erfc((spread - upper) * M_SQRT1_2);
}

/* The 64th sample of a resonant low-pass filter's response to a step. */
static inline float step_response(float cutoff, float quality)
{
    float k = tanf(3.14159265F * cutoff), gain = 1 / (1 + k / quality + k * k);
    float b = k * k * gain, a1 = 2 * (k * k - 1) * gain, a2 = (1 - k / quality + k * k) * gain;
    float state[2] = {0, 0}, out = 0;
    for (int i = 0; i < 64; i++) {
        out = b + state[0];
        state[0] = 2 * b - a1 * out + state[1];
        state[1] = b - a2 * out;
    }
    return out;
}

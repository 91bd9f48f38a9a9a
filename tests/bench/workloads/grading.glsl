// A colour library, each of whose functions is tested alone.
float luma(vec3 c) { return dot(c, vec3(0.2126, 0.7152, 0.0722)); }

float to_linear(float v) { return v <= 0.04045 ? v / 12.92 : pow((v + 0.055) / 1.055, 2.4); }

float to_log(float v) { return (log2(max(v, 1e-5)) + 9.72) / 17.52; }

float hybrid_log(float v)
{
    return v <= 1.0 / 12.0 ? sqrt(3.0 * v) : 0.17883277 * log(12.0 * v - 0.28466892) + 0.55991073;
}

vec3 saturate_by(vec3 c, float amount) { return mix(vec3(luma(c)), c, amount); }

vec3 contrast(vec3 c, float power) { return 0.18 * pow(c / 0.18, vec3(power)); }

vec3 shoulder(vec3 c) { return c * (1.0 + c / 16.0) / (1.0 + c); }

vec3 to_hsv(vec3 c)
{
    float high = max(c.r, max(c.g, c.b)), spread = high - min(c.r, min(c.g, c.b)), hue = 0.0;
    if (spread > 0.0) {
        if (high == c.r)
            hue = (c.g - c.b) / spread;
        else if (high == c.g)
            hue = 2.0 + (c.b - c.r) / spread;
        else
            hue = 4.0 + (c.r - c.g) / spread;
    }
    return vec3(fract(hue / 6.0), high > 0.0 ? spread / high : 0.0, high);
}

vec3 to_opponent(vec3 c)
{
    vec3 cones = pow(mat3(0.41, 0.21, 0.09, 0.54, 0.68, 0.28, 0.05, 0.11, 0.63) * c, vec3(1.0 / 3.0));
    return mat3(0.21, 1.98, 0.03, 0.79, -2.43, 0.78, 0.0, 0.45, -0.81) * cones;
}

// A height field of gradient noise, ray-marched and lit.
vec2 gradient(vec2 cell)
{
    uvec2 q = uvec2(ivec2(cell) + 1000) * uvec2(2654435761u, 2246822519u);
    uint n = (q.x ^ (q.y >> 3)) * 3266489917u;
    float angle = float(n >> 8) * (6.2831853 / 16777216.0);
    return vec2(cos(angle), sin(angle));
}

float gradient_noise(vec2 p)
{
    vec2 cell = floor(p), f = p - cell;
    vec2 w = f * f * (3.0 - 2.0 * f);
    float a = dot(gradient(cell), f);
    float b = dot(gradient(cell + vec2(1, 0)), f - vec2(1, 0));
    float c = dot(gradient(cell + vec2(0, 1)), f - vec2(0, 1));
    float d = dot(gradient(cell + vec2(1, 1)), f - vec2(1, 1));
    return mix(mix(a, b, w.x), mix(c, d, w.x), w.y);
}

float height(vec2 p)
{
    float sum = 0.0, weight = 1.0;
    for (int octave = 0; octave < 4; octave++) {
        sum += weight * gradient_noise(p);
        p = mat2(1.6, 1.2, -1.2, 1.6) * p;
        weight *= 0.45;
    }
    return sum;
}

void mainImage(out vec4 colour, in vec2 pixel)
{
    vec2 uv = (2.0 * pixel - iResolution.xy) / iResolution.y;
    vec3 eye = vec3(0.3, 1.4, iTime), ray = normalize(vec3(uv.x, uv.y - 0.5, 1.5));
    float t = 0.1;
    for (int i = 0; i < 40 && t < 12.0; i++) {
        vec3 p = eye + t * ray;
        float gap = p.y - height(p.xz);
        if (gap < 0.004 * t)
            break;
        t += 0.6 * gap;
    }
    vec3 p = eye + t * ray, sky = vec3(0.5, 0.65, 0.9) - 0.3 * ray.y;
    float h = height(p.xz);
    vec3 n = normalize(vec3(h - height(p.xz + vec2(0.01, 0)), 0.01, h - height(p.xz + vec2(0, 0.01))));
    vec3 ground = vec3(0.4, 0.33, 0.2) * (0.2 + max(dot(n, vec3(0.6, 0.7, 0.38)), 0.0));
    colour = vec4(pow(mix(sky, ground, exp(-0.02 * t * t)), vec3(1.0 / 2.2)), 1.0);
}

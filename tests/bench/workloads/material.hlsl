// A microfacet material, and the helpers of a deferred renderer.
static const float PI = 3.14159265;

float Distribution(float NoH, float roughness)
{
    float a2 = roughness * roughness * roughness * roughness;
    float d = NoH * NoH * (a2 - 1) + 1;
    return a2 / (PI * d * d);
}

float Visibility(float NoV, float NoL, float roughness)
{
    float a = roughness * roughness;
    return 0.5 / (NoL * lerp(NoV, 1, a) + NoV * lerp(NoL, 1, a));
}

float3 Shade(float3 light, float3 view, float roughness)
{
    float3 l = normalize(light), v = normalize(view), h = normalize(l + v);
    float3 f0 = float3(0.95, 0.64, 0.54);
    float3 fresnel = f0 + (1 - f0) * pow(1 - saturate(dot(v, h)), 5);
    return fresnel * Distribution(h.z, roughness) * Visibility(v.z, l.z, roughness) * l.z;
}

float LinearDepth(float depth)
{
    const float nearest = 0.1, farthest = 5000;
    return nearest * farthest / (farthest - depth * (farthest - nearest));
}

float3 UnpackNormal(float2 e)
{
    float3 n = float3(e, 1 - abs(e.x) - abs(e.y));
    float fold = saturate(-n.z);
    n.xy += n.xy >= 0 ? -fold : fold;
    return normalize(n);
}

float Transmittance(float height, float slope)
{
    float depth = 0;
    for (int i = 0; i < 32; i++) {
        float along = (i + 0.5) * 4;
        float radius = sqrt(along * along + (6360 + height) * (6360 + height + 2 * along * slope));
        depth += exp((6360 - radius) / 8) * 4;
    }
    return exp(-0.0135 * depth);
}

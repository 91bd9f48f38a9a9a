// A gradient with darkened corners: about the least that a shader can do.
void mainImage(out vec4 colour, in vec2 pixel)
{
    vec2 uv = pixel / iResolution.xy;
    float shade = pow(16.0 * uv.x * uv.y * (1.0 - uv.x) * (1.0 - uv.y), 0.25);
    colour = vec4(shade * mix(vec3(0.9, 0.5, 0.2), vec3(0.1, 0.3, 0.8), uv.y), 1.0);
}

-- Ordinary expressions stay on the fast tiers, whatever the device returns.
local t = require "harness"

local EXPRESSIONS = {
    "exp(x) - 1",
    "1 - cos(x)",
    "x + 1",
    "x * x - 1",
    "floor(3 * x)",
    "fract(x)",
    "1 / (1 + exp(-x))",
    "log(1 + exp(x))",
    "where(le(x, 0.0031308), 12.92 * x, 1.055 * pow(x, 1 / 2.4) - 0.055)",
    "exp(-x * x)",
    "sin(x) / x",
    "x / (1 + exp(-x))",
    "0.5 * x * (1 + erf(x * 0.70710678))",
    "x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14)",
    "x / sqrt(x * x + 1)",
    "smoothstep(0, 1, x)",
    "(exp(2 * x) - 1) / (exp(2 * x) + 1)",
    "log(x + sqrt(x * x + 1))",
    "x % 6.2831853",
    "sqrt(x + 1) - sqrt(x)",
    "log(x + 1) - log(x)",
    "erfc(x)",
    "sinpi(x)",
    "cospi(x)",
    "sin(1.1 * x + 1)",
    "sin(1 / x)",
    "sinh(x) / cosh(x)",
}

local POINTS = (1 << 17) * math.tointeger(tonumber(os.getenv("ULPSCOPE_TEST_SCALE") or "1"))

-- Whatever the size, MPFR also settles the digits of each row's worst points.
local SLOW_POINTS_A_ROW = 20

local function assert_fast(expression, axis, targets)
    local source = ('case "c" { expr = function(x) return %s end, domain = { x = %s },'
        .. " tolerance = { ulp = 2 } }"):format(expression, axis)
    local run = t.run_scenario(source, { "-t", targets, "--no-images", "--exit-zero" })
    t.exits(run, 0)
    for _, row in ipairs(run.summary) do
        t.cells(row, { points = POINTS, unresolved = 0 })
    end
    local slow = tonumber(t.read(run.out .. "/run.json"):match('"slow_points": *(%d+)'))
    t.truthy(slow < #run.summary * (POINTS / 10000 + SLOW_POINTS_A_ROW), slow .. " slow points")
end

for _, expression in ipairs(EXPRESSIONS) do
    t.test(expression, function()
        assert_fast(expression, ("random_bits(f32, %d)"):format(POINTS),
            "cpu,ieee/ftz,ieee/rtz,ieee/half")
    end)
end

for _, expression in ipairs({
    "sqrt(x)",
    "sin(1 / x)",
    "sin(x * x + x + 1)",
    "(1 - cos(x)) / x^2",
    "x * tanh(log(1 + exp(x)))",
    "x * (1 + erf(x * 0.70710678))",
    "sinh(x) / cosh(x)",
    "atan2(x, 3)",
}) do
    t.test("f64 bit patterns of " .. expression, function()
        assert_fast(expression, ("random_bits(f64, %d)"):format(POINTS), "cpu")
    end)
end

t.test("a plateau of errors beside a figure's last digit", function()
    assert_fast("log(1 + exp(x))", ("range(f32, 1e-30, 2e-30, %d)"):format(POINTS), "cpu")
end)

t.test("f64 results down to the least normal", function()
    assert_fast("exp(x)", ("range(f64, -700, 700, %d)"):format(POINTS), "cpu")
end)

t.test("f64 erf", function()
    assert_fast("erf(x)", ("range(f64, -3, 3, %d)"):format(POINTS), "cpu")
end)

t.test("f64 sines of large angles", function()
    assert_fast("sin(x)", ("logrange(f64, 2^40, 1e308, %d)"):format(POINTS), "cpu")
end)

t.finish()

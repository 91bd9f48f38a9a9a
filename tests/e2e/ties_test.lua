-- Verdicts that hang on a term far too small to show in any error figure.
local t = require "harness"

local function rows_of(source, ...)
    local run = t.run_scenario(source, { "--no-images", "--exit-zero", "--points", 0, ... })
    t.exits(run, 0)
    return run.summary
end

-- 3x lies halfway between two floats, of which the lower is even. Any y above 0 makes the upper
-- one right: fma gives that, and two roundings give the lower.
local TIES = [[
local function tie(name, T, x, ys, expr)
    case(name) { expr = expr, domain = { x = values(T, { x }), y = values(T, ys) },
        tolerance = "equal" }
end
local X, TINY = 0x1.0000000000003p200, { 1e-100, 1e-250, 1e-300, 5e-324 }
tie("fma", f64, X, TINY, function(x, y) return fma(x, 3, y) end)
tie("sum", f64, X, TINY, function(x, y) return x * 3 + y end)
tie("scaled", f64, X, TINY, function(x, y) return (x + y) * (3 * 2^-600) end)
tie("exp", f32, 0x1.000006p100, { -100, -740, -800, -1e8 },
    function(x, y) return (x + exp(y)) * 3 end)
]]

for _, place in ipairs({ "host", "device" }) do
    t.driver_test("the least term breaks a tie on the " .. place, function()
        local rows = rows_of(TIES, "-t", "opencl/strict", "--judge", place)
        t.cells(t.row(rows, { case = "fma" }), { status = "pass", differ = 0 })
        for _, name in ipairs({ "sum", "scaled", "exp" }) do
            t.cells(t.row(rows, { case = name }), { status = "fail", differ = 4, unresolved = 0 })
        end
    end)
end

-- The root is a little more than x, so the difference is negative; ieee gives +0.
local BELOW_ZERO = [[case "c" { expr = function(x) return f32(x - sqrt(x * x + x * x * x * x)) end,
    domain = { x = logrange(f64, %s, %s, %d) }, tolerance = %q }]]

-- The values are -x^3 / 2: a hundredth of the least subnormal, and far less.
t.test("a zero's sign counts where the value is large enough to be an error", function()
    t.cells(rows_of(BELOW_ZERO:format("3e-16", "4e-16", 100, "equal"), "-t", "ieee")[1],
        { status = "pass", zero_sign = 100 })
    t.cells(rows_of(BELOW_ZERO:format("1e-60", "1e-50", 100, "equal"), "-t", "ieee")[1],
        { status = "pass", zero_sign = 0 })
end)

t.test("a zero's sign is sought to the limit where the verdict needs it", function()
    local row = rows_of(BELOW_ZERO:format("1e-100", "1e-50", 66000, "identical"), "-t", "ieee")[1]
    t.cells(row, { status = "fail", differ = 0, zero_sign = 66000, over = 66000 })
end)

-- The value is about -x * x / 4, and it takes over 1,300 bits to see that.
t.test("the sign that fails a point is the one that explain shows", function()
    local scenario = t.scenario([[case "c" {
        expr = function(x) return f32(cos(x) - 1 + x * x / 4) end,
        domain = { x = values(f64, { 1e-200 }) }, tolerance = "identical" }]])
    local run = t.ulpscope({ "explain", scenario, "-t", "ieee", "-o", t.path("explained") })
    t.contains(run.stdout, "has the other sign")
end)

t.test("a hidden zero has no sign, and is not unresolved", function()
    local row = rows_of([[case "c" { expr = function(x) return f32(atan2(x, 1)) - f32(atan(x)) end,
        domain = { x = logrange(f64, 1e-100, 1e-50, 10) }, tolerance = "identical" }]],
        "-t", "ieee")[1]
    t.cells(row, { status = "pass", zero_sign = 0, unresolved = 0 })
end)

t.test("an error of 2^1024 ULP from a zero in disguise needs no MPFR", function()
    local run = t.run_scenario([[case "c" { expr = function(x) return sqrt(x) * sqrt(x) - x end,
        domain = { x = range(f64, 4.1, 7.9, 1000) } }]], { "-t", "ieee", "--no-images" })
    -- One ULP of these x is 2^-50, and the least f64 is 2^-1074.
    t.cells(run.summary[1], { max_ulp = "inf", max_abs = "8.88178e-16", unresolved = 0 })
    t.matches(t.read(run.out .. "/run.json"), '"slow_points": 0,')
end)

t.test("an integer in disguise is decided, by run and by explain", function()
    local scenario = [[case "c" { expr = function(x) return floor(log10(pow(10, floor(x)))) end,
        domain = { x = range(f32, -30, 30, 600) } }]]
    t.cells(rows_of(scenario, "-t", "ieee")[1], { unresolved = 0 })
    -- f32's nearest to 7^(1/2) is below it, and so its square rounds to below 7.
    local run = t.ulpscope({ "explain", t.scenario([[case "c" {
        expr = function(x) return floor(sqrt(x) * sqrt(x)) end,
        domain = { x = values(f32, { 7 }) } }]]), "-t", "ieee", "-o", t.path("explained") })
    t.matches(run.stdout, "exact +7 ")
end)

t.finish()

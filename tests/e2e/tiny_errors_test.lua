-- Absolute and relative figures where errors round to 0 ULP. The figures are from mpmath.
local t = require "harness"

local function row_of(expression, axis, fields, ...)
    local source = 'case "c" { expr = function(x, y) return %s end, domain = { %s }, %s }'
    if not axis:find("y =") then
        source = source:gsub("x, y", "x")
    end
    local run = t.run_scenario(source:format(expression, axis, fields),
        { "--no-images", "--exit-zero", "--points", 0, ... })
    t.exits(run, 0)
    return run.summary[1]
end

local TAILS = {
    { "erfc(x)", "f32, -10, -6", max_abs = "2.15197e-17", max_rel = "1.07599e-17" },
    { "log(1 + exp(x))", "f32, 60, 80", max_abs = "8.75651e-27", max_rel = "1.45942e-28" },
    { "cosh(x)", "f64, 2^-46, 2^-44", max_abs = "1.61559e-27", max_rel = "1.61559e-27" },
}

for _, tail in ipairs(TAILS) do
    t.test("the maxima of a large case of " .. tail[1], function()
        local row = row_of(tail[1], ("x = range(%s, 7e4)"):format(tail[2]), "", "-t", "ieee")
        t.cells(row, { max_ulp = 0, max_abs = tail.max_abs, max_rel = tail.max_rel })
    end)
end

-- Half the points are 64/255 rounded, and the others are huge and have no error.
for _, repeats in ipairs({ 2, 40000 }) do
    for _, place in ipairs({ "host", "device" }) do
        t.test(("huge exact results hide no error: %d on the %s"):format(repeats, place), function()
            local axes = ("x = values(f64, { 0.25, 1e300 }), y = every(u16, 1, %d)"):format(repeats)
            local row = row_of("floor(x * 255 + 0.5) / 255 + f64(y & 0)", axes, "",
                "-t", "opencl/strict", "--judge", place)
            t.cells(row, { max_abs = "3.48305e-18", rms = "2.46289e-18" })
        end)
    end
end

t.test("the noise in a huge value's enclosure is no error", function()
    local axes = "x = values(f32, { 0.5, 1e30 }), y = every(u16, 1, 40000)"
    local row = row_of("where(lt(x, 1), x / 3, f32(exp(log(f64(x))))) + f32(y & 0)", axes, "",
        "-t", "ieee")
    -- f32's nearest to 1/6 is 2^-26 / 3 above it.
    t.near(row.rms, 2^-26 / 3 / math.sqrt(2), 1e-14)
end)

t.test("an rms that only MPFR can see is measured, or else left empty", function()
    local function softplus(points, fields)
        return row_of("log(1 + exp(x))", ("x = range(f32, 60, 80, %d)"):format(points), fields,
            "-t", "ieee")
    end
    t.near(softplus(4000, "").rms, 1.387816e-27, 1e-30)
    t.equal(softplus(70000, "").rms, "")
    local held = softplus(70000, "tolerance = { rms = 1e-28 }")
    t.near(held.rms, 1.384714e-27, 1e-30)
    t.equal(held.status, "fail")
end)

t.test("the rms of a small case has the errors that MPFR decided to be 0 ULP", function()
    -- The sum is x at each point.
    t.cells(row_of("x + 1e250", "x = values(f64, { 1e308, 1e290 })", "", "-t", "ieee"),
        { max_ulp = 0, rms = "1e+250" })
    t.cells(row_of("sqrt(x) + x", "x = values(f64, { 1e308 })", "", "-t", "ieee"),
        { rms = "1e+154" })
end)

-- The exact value is 0, whose ULP is 2^-1074, and the result is -y.
t.test("a mean of errors near the greatest double does not overflow", function()
    local row = row_of("x + y - x - y",
        "x = range(f64, 1e10, 2e10, 1000), y = values(f64, { 0, 2^-52, 2^-52, -2^-53, 2^-80 })", "",
        "-t", "ieee")
    t.near(tonumber(row.mean_ulp) / 2^1022, 2.5 / 5, 1e-5)
    t.near(tonumber(row.bias_ulp) / 2^1022, -1.5 / 5, 1e-5)
end)

-- The errors peak at point 137, between those that are measured for the maxima.
t.test("targets with the same bits get the same verdict on their rms", function()
    local run = t.run_scenario([[case "c" {
        expr = function(x) return log(1 + exp(60 + min(abs(x - 137), 20))) end,
        domain = { x = range(f32, 0, 69999, 70000) }, tolerance = { rms = 1e-30 } }]],
        { "--no-images", "--points", 0, "-t", "ieee,ieee/fma" })
    for _, target in ipairs({ "ieee", "ieee/fma" }) do
        t.cells(t.row(run.summary, { target = target }),
            { status = "fail", max_abs = "8.75651e-27" })
    end
end)

-- The exact value is 0 and the result is -0.1, which is more ULP than a double holds.
t.test("an rms tolerance judges an error of infinite ULP", function()
    for limit, status in pairs { ["0.09"] = "fail", ["0.11"] = "pass" } do
        local row = row_of("(x + 0.1) - x - 0.1", "x = values(f64, { 1e20 })",
            ("tolerance = { rms = %s }"):format(limit), "-t", "ieee")
        t.cells(row, { status = status, differ = 1, max_ulp = "inf", rms = 0.1 })
    end
end)

t.finish()

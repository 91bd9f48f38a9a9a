-- Expressions over random bit patterns, where most operands are huge or tiny, against the same
-- expressions on moderate inputs. The times are CPU seconds.
local t = require "harness"
local timing = require "timing"

local ROWS = {
    { "f32", "sin(1 / x)" },
    { "f32", "sinpi(1 / x)" },
    { "f32", "sinh(x) / cosh(x)" },
    { "f64", "sin(x)" },
    { "f64", "sin(1 / x)" },
    { "f64", "sin(x * x + x + 1)" },
    { "f64", "(1 - cos(x)) / x^2" },
    { "f64", "(x - sin(x)) / x^3" },
    { "f64", "1 / (x + 1) - 1 / x" },
    { "f64", "log(x + sqrt(x * x + 1))" },
    { "f64", "x * tanh(log(1 + exp(x)))" },
    { "f64", "0.5 * x * (1 + erf(x * 0.70710678))" },
    { "f64", "0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x^3)))" },
    { "f64", "sinh(x) / cosh(x)" },
    { "f64", "x / y" },
    { "f64", "atan2(x, y)" },
    { "f64", "sqrt(x)" },
    { "f64", "tanh(x)" },
    { "f64", "erfinv(x)" },
    { "f64", "erfcinv(x)" },
    { "f64", "j0(x)" },
    { "f64", "y1(x)" },
    { "f64", "lgamma(x)" },
    { "f64", "tgamma(x)" },
}

local function run(expression, axis)
    local domain = (expression:find("%f[%w]y%f[%W]") and "x = A, y = A" or "x = A"):gsub("A", axis)
    local path = timing.scenario({ { "one", expression, domain } })
    local result = timing.run(path, { "-t", "cpu", "--no-images" })
    t.equal(result.summary[1].unresolved, "0")
    result.seconds = result.cpu_seconds
    return result
end

return function()
    local points = timing.smoke and 256 or 1 << 18
    for _, row in ipairs(ROWS) do
        local type, expression = row[1], row[2]
        local result = run(expression, ("random_bits(%s, %d)"):format(type, points))
        local moderate = run(expression, ("random(%s, -4, 4, %d)"):format(type, points))
        timing.row { ("%s `%s`"):format(type, expression), result = result,
            baseline = { name = "from -4 to 4", seconds = moderate.seconds },
            notes = ("%d to MPFR"):format(result.cases.one.slow_points),
            goal = { "at most 4 times the time", result.seconds <= 4 * moderate.seconds } }
    end
end

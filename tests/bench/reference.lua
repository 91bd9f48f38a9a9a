-- The groups in which an enclosure of each step says too little: exact values in disguise, and long
-- loops. Their times are CPU seconds.
local t = require "harness"
local timing = require "timing"

local reference = {}

local function run(expression, domain)
    local path = timing.scenario({ { "one", expression, domain } })
    local result = timing.run(path, { "-t", "cpu", "--no-images" })
    result.seconds = result.cpu_seconds
    return result
end

local function notes_of(result)
    return ("%d to MPFR; %s unresolved"):format(
        result.cases.one.slow_points, result.summary[1].unresolved)
end

-- Each has its range, and a formula of the same length in which nothing cancels.
local DISGUISES = {
    { "sin(x)^2 + cos(x)^2 - 1", -10, 10, "sin(x)^2 + cos(x)^3 - 3" },
    { "floor(log10(pow(10, floor(x))))", -30, 30, "floor(log10(pow(9, floor(x))))" },
    { "exp(log(x)) - x", 0.1, 10, "exp(sin(x)) + x" },
    { "sqrt(x)^2 - x", 0.1, 10, "sqrt(x)^3 + x" },
    { "cosh(x)^2 - sinh(x)^2 - 1", -10, 10, "cosh(x)^2 + sinh(x)^2 + 1" },
    { "x / 3 * 3 - x", 0.1, 10, "x / 3 * 7 + x" },
    { "atan(tan(x)) - x", -1.5, 1.5, "atan(sin(x)) + x" },
    { "sin(2 * x) - 2 * sin(x) * cos(x)", -10, 10, "sin(3 * x) - 2 * sin(x) * cos(x)" },
    { "length(normalize(vec3(x, 1, 2))) - 1", -10, 10, "length(normalize(vec3(x, 1, 2)) + 1)" },
}

function reference.disguises()
    for _, type in ipairs({ "f32", "f64" }) do
        for _, row in ipairs(DISGUISES) do
            local domain = ("x = random(%s, %g, %g, %d)"):format(
                type, row[2], row[3], timing.points(1 << 22))
            local result, plain = run(row[1], domain), run(row[4], domain)
            timing.row { ("%s `%s`"):format(type, row[1]), result = result,
                baseline = { name = "`" .. row[4] .. "`", seconds = plain.seconds },
                notes = notes_of(result),
                goal = { "at most 4 times the time", result.seconds <= 4 * plain.seconds } }
        end
    end
end

-- A loop of PASSES passes over a and b, which gives a.
local function counted(start, step)
    return ([[return iterate({ %s, n = i32(0) }, function(s) return lt(s.n, PASSES) end,
        function(s) local a, b = s.a, s.b %s return { a = a, b = b, n = s.n + 1 } end).a]]):format(
        start, step)
end

local LOOPS = {
    { "Mandelbrot, unrolled", is_grid = true, [[local a, b, n = 0 * x, 0 * x, 0 * x
        for _ = 1, PASSES do
            local stays = lt(a * a + b * b, 4)
            a, b = where(stays, a * a - b * b + x, a), where(stays, 2 * a * b + y, b)
            n = where(stays, n + 1, n)
        end
        return n]] },
    { "Mandelbrot, as a loop", is_grid = true, [[return iterate({ a = 0, b = 0, n = i32(0) },
        function(s) return lt(s.n, PASSES) & lt(s.a * s.a + s.b * s.b, 4) end,
        function(s) return { a = s.a * s.a - s.b * s.b + x, b = 2 * s.a * s.b + y, n = s.n + 1 } end
        ).n]] },
    { "a sum of quotients", counted("a = x, b = 1", "a, b = a + x / b, b + 1") },
    { "Newton's method for a root", counted("a = x, b = x", "a = a - (a * a - b) / (2 * a)") },
    { "a rotation", counted("a = x, b = 1", "a, b = 0.6 * a - 0.8 * b, 0.8 * a + 0.6 * b") },
    { "a pendulum", counted("a = x, b = 0", "b = b - 0.1 * sin(a) a = a + 0.1 * b") },
    { "the logistic map at 3.2", counted("a = x, b = 3.2", "a = b * a * (1 - a)") },
    { "the logistic map at 3.9, which is chaotic", is_chaotic = true,
        counted("a = x, b = 3.9", "a = b * a * (1 - a)") },
}

function reference.loops()
    local side, passes = timing.smoke and 4 or 64, timing.smoke and 10 or 100
    local grid = ("x = range(f32, -2, 0.5, %d), y = range(f32, -1.25, 1.25, %d)"):format(side, side)
    local line = ("x = range(f32, 0.1, 0.9, %d)"):format(side * side)
    for _, loop in ipairs(LOOPS) do
        local domain = loop.is_grid and grid or line
        local short = run(loop[2]:gsub("PASSES", passes), domain)
        local long = run(loop[2]:gsub("PASSES", 10 * passes), domain)
        t.equal(long.summary[1].unresolved, "0")
        timing.row { ("%d passes of %s"):format(10 * passes, loop[1]), result = long,
            baseline = { name = "a tenth", seconds = short.seconds }, notes = notes_of(long),
            goal = not loop.is_chaotic
                and { "at most 15 times the time", long.seconds <= 15 * short.seconds } or nil }
    end
end

return reference

-- The groups that judge billions of points.
local t = require "harness"
local timing = require "timing"

local sweeps = {}

local THREE = { "sin", "exp", "log" }
local NINETEEN = {
    "sin", "cos", "tan", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p",
    "asin", "acos", "atan", "sinh", "cosh", "tanh", "cbrt", "erf", "rsqrt",
}
local ALL_APIS = "cuda,opencl,vulkan,opengl"
local CONFORMANCE = arg[0]:gsub("[^/]*$", "") .. "../../scenarios/conformance.lua"
local MAX_SLOW_SHARE = 1e-4

local function sweep_scenario(functions)
    local cases = {}
    for i, f in ipairs(functions) do
        cases[i] = { f, f .. "(x)", "x = " .. timing.every_f32() }
    end
    return timing.scenario(cases)
end

local function sweep(functions, targets, ...)
    return timing.run(sweep_scenario(functions), { "-t", targets, ... }, { cold = true })
end

local function title(functions, targets)
    local names = #functions > 3 and #functions .. " functions" or table.concat(functions, ", ")
    return ("%s on `%s`"):format(names, targets)
end

local function slow_share(result)
    local slow, all = 0, 0
    for _, case in pairs(result.cases) do
        slow, all = slow + case.slow_points, all + case.points
    end
    return slow / all
end

-- How many cases the device judged, and how many there are.
local function count_on_device(result)
    local on_device, all = 0, 0
    for _, case in pairs(result.cases) do
        on_device, all = on_device + (case.judge == "device" and 1 or 0), all + 1
    end
    return on_device, all
end

local function judging_notes(result)
    local on_device, all = count_on_device(result)
    local notes = ("%.2g%% to MPFR"):format(100 * slow_share(result))
    return on_device == 0 and notes or ("%s; %d of %d on the device"):format(notes, on_device, all)
end

-- A row for a sweep. row holds its goals and its baseline, which may be a function of the result.
local function sweep_row(functions, targets, row, ...)
    row.result = sweep(functions, targets, ...)
    if type(row.baseline) == "function" then
        row.baseline = row.baseline(row.result)
    end
    row[1] = table.concat({ title(functions, targets), ... }, " ")
    row.notes = judging_notes(row.result)
    if count_on_device(row.result) > 0 then
        local again = timing.run(sweep_scenario(functions), { "-t", targets, ... })
        row.notes = ("%s; %.3g s with its kernels cached"):format(row.notes, again.seconds)
    end
    timing.row(row)
    return row.result
end

function sweeps.cuda()
    if not timing.has("cuda") then
        return
    end
    local cts = timing.cts_baseline(THREE)
    sweep_row(THREE, "cuda", { baseline = cts, speed_up = 10, mib = 2048 })
    sweep_row(THREE, "cuda", { baseline = cts, speed_up = 10, mib = 2048 }, "--judge", "host")
    for _, f in ipairs(THREE) do
        sweep_row({ f }, "cuda", { baseline = timing.cts_baseline({ f }), seconds = 1 })
    end
    local axis = timing.smoke and "every(f16, 1, 1.05)" or "every(f16)"
    local pow = timing.scenario({ { "pow", "pow(x, y)", ("x = %s, y = %s"):format(axis, axis) } })
    local result = timing.run(pow, { "-t", "cuda" }, { cold = true })
    timing.row { "pow of every pair of f16 on `cuda`", result = result, seconds = 2,
        notes = judging_notes(result) }
end

-- OpenCL-CTS would take eight minutes for the 19, so it is timed on three of them. That is scaled
-- to the number of rows that were judged, since GLSL lacks some of the functions.
local function scaled_cts(result)
    local cts = timing.cts_baseline(THREE)
    local rows = #result.summary - #t.rows(result.summary, { status = "unsupported" })
    return cts and { name = ("OpenCL-CTS, scaled to %d functions"):format(rows),
        seconds = cts.seconds * rows / #THREE }
end

function sweeps.nineteen()
    if timing.has("cuda") then
        sweep_row(NINETEEN, "cuda", { baseline = scaled_cts, speed_up = 100 })
        sweep_row(NINETEEN, ALL_APIS, { baseline = scaled_cts, speed_up = 100, seconds = 8 })
    end
    for _, target in ipairs({ "opencl", "vulkan", "opengl" }) do
        if timing.has(target) then
            sweep_row(NINETEEN, target, { baseline = scaled_cts, speed_up = 100,
                seconds = target == "vulkan" and 3.5 or nil })
        end
    end
end

local EXACT_COLUMNS = {
    "status", "points", "differ", "over", "mismatch", "zero_sign", "flushed", "excused",
    "undefined", "unresolved", "max_ulp", "max_abs", "max_rel", "worst_at", "digest",
}

local function unequal_cells(first, second)
    local unequal = {}
    for i, row in ipairs(first.summary) do
        for _, column in ipairs(EXACT_COLUMNS) do
            if row[column] ~= second.summary[i][column] then
                unequal[#unequal + 1] = ("%s on %s: %s"):format(row.case, row.target, column)
            end
        end
    end
    unequal[#unequal + 1] = first.pairs ~= second.pairs and "pairs.csv differs" or nil
    return unequal
end

local function run_with_pairs(path, arguments)
    local result = timing.run(path, arguments, { cold = true })
    result.pairs = t.exists(result.out .. "/pairs.csv") and t.read(result.out .. "/pairs.csv")
    return result
end

local function equality_row(name, path, ...)
    local host = run_with_pairs(path, { "--judge", "host", ... })
    local result = run_with_pairs(path, { ... })
    local unequal = unequal_cells(result, host)
    timing.row { name, result = result,
        baseline = { name = "`--judge host`", seconds = host.seconds },
        notes = table.concat({ judging_notes(result), table.unpack(unequal) }, "; "),
        goal = { "equal counts, maxima, digests and pairs", #unequal == 0 } }
end

-- Each has its name, expression, domain and further fields. N is a number of points.
local VARIED = {
    { "random pow", "pow(x, y)", "x = random(f32, 0, 100, N), y = random(f32, -15, 15, N)" },
    { "grid of atan2", "atan2(x, y)", "x = range(f32, -4, 4, SIDE), y = range(f32, -4, 4, SIDE)" },
    { "f64 exp", "exp(x)", "x = random(f64, -700, 700, N)" },
    { "f64 tan", "tan(x)", "x = random(f64, -100, 100, N / 4)" },
    { "f64 pow", "pow(x, y)", "x = random(f64, 0, 100, N / 4), y = random(f64, -100, 100, N / 4)" },
    { "f64 sin of random bits", "sin(x)", "x = random_bits(f64, N / 16)" },
    { "f64 GELU", "0.5 * x * (1 + erf(x * 0.70710678))", "x = random(f64, -12, 12, N / 64)" },
    { "sin to spec", "sin(x)", "x = EVERY", 'tolerance = "spec"' },
    { "sRGB to spec", "where(le(x, 0.0031308), 12.92 * x, 1.055 * pow(x, 1 / 2.4) - 0.055)",
        "x = every(f32, LOW, 1)", 'tolerance = "spec"' },
    { "sin against ieee", "sin(x)", "x = EVERY", 'against = "ieee", tolerance = { ulp = 2 }' },
    { "sin to an rms", "sin(x)", "x = EVERY", "tolerance = { rms = 1e-6 }" },
    { "sin of an inverse", "sin(1 / x)", "x = every(f32, 1e-30, 1e-30 * SPREAD)" },
    { "a sine hash", "fract(sin(x * 12.9898) * 43758.5453)", "x = every(f32, 1, SPREAD^1.6)" },
    { "GGX", "local a2 = y * y * y * y; local d = x * x * (a2 - 1) + 1; return a2 / (pi * d * d)",
        "x = random(f32, 0, 1, N), y = random(f32, 0.02, 1, N)" },
    { "a normal", "normalize(cross(vec3(x, y, z), vec3(0.3, 0.5, 0.8)))",
        "x = random(f32, -1, 1, N / 4), y = random(f32, -1, 1, N / 4), "
            .. "z = random(f32, -1, 1, N / 4)" },
}

local function varied_scenario(case, is_tiny)
    local sizes = (is_tiny or timing.smoke)
        and { N = 4096, EVERY = "every(f32, 1, 1.001)", SIDE = 64, SPREAD = 1.0001, LOW = 0.9999 }
        or { N = 1 << 30, EVERY = "every(f32)", SIDE = 1 << 15, SPREAD = 1000, LOW = 0 }
    return timing.scenario({ { "varied", case[2], (case[3]:gsub("%u+", sizes)), case[4] } })
end

-- A run that judges nothing on a target is an error, so ask first.
local function is_supported(case, target)
    return t.run(varied_scenario(case, true), { "-t", target, "--no-images" }).summary[1].status
        ~= "unsupported"
end

function sweeps.varied()
    for _, target in ipairs({ "cuda", "vulkan" }) do
        for _, case in ipairs(timing.has(target) and VARIED or {}) do
            local name = ("%s on `%s`"):format(case[1], target)
            if is_supported(case, target) then
                local result = timing.run(varied_scenario(case), { "-t", target }, { cold = true })
                timing.row { name, result = result, seconds = 1.5, notes = judging_notes(result) }
            else
                timing.not_measured(name, "unsupported")
            end
        end
    end
end

function sweeps.conformance()
    if timing.has("cuda") then
        local result = timing.run(CONFORMANCE,
            { "-t", ALL_APIS, "-D", "points=" .. timing.points(1 << 16) }, { cold = true })
        timing.row { ("conformance.lua on `%s`"):format(ALL_APIS), result = result, seconds = 8,
            notes = judging_notes(result) }
    end
end

function sweeps.equality()
    if not timing.has("cuda") then
        return
    end
    equality_row(title(NINETEEN, ALL_APIS), sweep_scenario(NINETEEN), "-t", ALL_APIS)
    equality_row(title(THREE, "cuda,cuda/fast"), sweep_scenario(THREE), "-t", "cuda,cuda/fast")
    for _, case in ipairs(VARIED) do
        local targets = is_supported(case, "vulkan") and "cuda,vulkan" or "cuda,opencl"
        equality_row(("%s on `%s`"):format(case[1], targets), varied_scenario(case), "-t", targets)
    end
end

function sweeps.together()
    if not timing.has("cuda") then
        return
    end
    local cts = timing.cts_baseline(THREE)
    for _, target in ipairs({ "opencl", "vulkan", "opengl" }) do
        sweep_row(THREE, target, { baseline = cts })
    end
    sweep_row(THREE, "cuda,cuda/fast", { seconds = 1.3 })
    sweep_row(THREE, ALL_APIS, {})
    sweep_row(THREE, "cpu,cuda,opencl,vulkan", { baseline = { name = "`cpu` alone",
        seconds = sweep(THREE, "cpu").seconds } })
end

function sweeps.cpu()
    local cpu = sweep_row(THREE, "cpu", { baseline = timing.scalar_baseline(THREE), speed_up = 3 })
    sweep_row(THREE, "ieee", { baseline = { name = "`cpu`", seconds = cpu.seconds }, speed_up = 1 })
end

function sweeps.opencl()
    sweep_row(THREE, "opencl", { baseline = timing.cts_baseline(THREE), speed_up = 2 })
end

function sweeps.f64()
    local points, mpfr_points = timing.points(1 << 26), timing.points(1 << 21)
    for _, case in ipairs({ { "exp", -700, 700 }, { "log", 0.001, 1000 }, { "sin", -100, 100 } }) do
        local f, low, high = table.unpack(case)
        local domain = ("x = range(f64, %s, %s, %d)"):format(low, high, points)
        local path = timing.scenario({ { f, f .. "(x)", domain } })
        local result = timing.run(path, { "-t", "cpu", "-j", 1, "--no-images" })
        local mpfr = timing.mpfr_baseline(f, low, high, mpfr_points)
        mpfr.name = ("%s, %d points scaled up"):format(mpfr.name, mpfr_points)
        mpfr.seconds = mpfr.seconds * points / mpfr_points
        timing.row { ("f64 %s, %d points on one core"):format(f, points), result = result,
            baseline = mpfr, speed_up = 50, notes = judging_notes(result) }
    end
end

local CLIFFS = {
    "exp(x) - 1", "1 - cos(x)", "x + 1", "x * x - 1", "floor(3 * x)", "fract(x)",
    "1 / (1 + exp(-x))", "log(1 + exp(x))",
    "where(le(x, 0.0031308), 12.92 * x, 1.055 * pow(x, 1 / 2.4) - 0.055)",
}
local MORE_CLIFFS = {
    "sin(x) / x", "sqrt(x * x + 1) - x", "x * tanh(log1p(exp(x)))", "exp(-x * x / 2)",
    "0.5 * x * (1 + erf(x * 0.70710678))", "log(x + sqrt(x * x + 1))", "x / (1 + abs(x))",
    "smoothstep(0, 1, x)", "(exp(x) - exp(-x)) / 2",
    "x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14)",
}

local function cliffs(expressions, targets)
    -- The last two stand for a device that flushes, and one that is wildly wrong.
    for _, target in ipairs(targets or { "cpu", "ieee/ftz", "ieee/half" }) do
        for _, expression in ipairs(expressions) do
            local path = timing.scenario({ { "cliff", expression, "x = " .. timing.every_f32() } })
            local result = timing.run(path, { "-t", target, "--no-images" }, { cold = true })
            local unresolved = result.summary[1].unresolved
            timing.row { ("`%s` on `%s`"):format(expression, target), result = result,
                notes = ("%s; %s unresolved"):format(judging_notes(result), unresolved),
                goal = { "under 0.01% to MPFR, none unresolved",
                    slow_share(result) < MAX_SLOW_SHARE and unresolved == "0" } }
        end
    end
end

function sweeps.cliffs(targets)
    cliffs(CLIFFS, targets)
end

function sweeps.more_cliffs(targets)
    cliffs(MORE_CLIFFS, targets)
end

return sweeps

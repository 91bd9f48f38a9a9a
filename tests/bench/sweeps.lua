-- The groups that judge billions of points.
local t = require "harness"
local timing = require "timing"

local sweeps = {}

local THREE = { "sin", "exp", "log" }
local NINETEEN = {
    "sin", "cos", "tan", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p",
    "asin", "acos", "atan", "sinh", "cosh", "tanh", "cbrt", "erf", "rsqrt",
}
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

-- A row for a sweep; row holds its goals and its baseline.
local function sweep_row(functions, targets, row, ...)
    row.result = sweep(functions, targets, ...)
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

function sweeps.nineteen()
    local cts = timing.cts_baseline(NINETEEN)
    if timing.has("cuda") then
        sweep_row(NINETEEN, "cuda", { baseline = cts, speed_up = 100, seconds = 3.5 })
    end
    if timing.has("opencl") then
        sweep_row(NINETEEN, "opencl", { baseline = cts, speed_up = 60 })
    end
end

local EXACT_COLUMNS = {
    "status", "points", "differ", "over", "mismatch", "zero_sign", "flushed", "excused",
    "undefined", "unresolved", "max_ulp", "max_abs", "max_rel", "worst_at", "digest",
}

local function unequal_cells(first, second)
    local unequal = {}
    for _, row in ipairs(first) do
        local other = t.row(second, { case = row.case })
        for _, column in ipairs(EXACT_COLUMNS) do
            if row[column] ~= other[column] then
                unequal[#unequal + 1] = row.case .. " differs in " .. column
            end
        end
    end
    return unequal
end

function sweeps.equality()
    for _, target in ipairs({ "cuda", "opencl" }) do
        if timing.has(target) then
            local host, result = sweep(NINETEEN, target, "--judge", "host"), sweep(NINETEEN, target)
            local unequal = unequal_cells(result.summary, host.summary)
            local on_device, all = count_on_device(result)
            timing.row { title(NINETEEN, target), result = result,
                baseline = { name = "`--judge host`", seconds = host.seconds },
                notes = table.concat({ judging_notes(result), table.unpack(unequal) }, "; "),
                goal = { "judged on the device, with equal counts, maxima and digests",
                    on_device == all and #unequal == 0 } }
        end
    end
end

function sweeps.graphics()
    for _, target in ipairs({ "vulkan", "opengl" }) do
        for _, f in ipairs(timing.has(target) and THREE or {}) do
            sweep_row({ f }, target, { baseline = timing.cts_baseline({ f }), speed_up = 7 })
        end
    end
end

function sweeps.together()
    local targets = { timing.has("cuda") and "cuda" or "cpu", "opencl", "vulkan" }
    local slowest = { name = "the slowest alone", seconds = 0 }
    for _, target in ipairs(targets) do
        slowest.seconds = math.max(slowest.seconds, sweep_row(THREE, target, {}).seconds)
    end
    sweep_row(THREE, table.concat(targets, ","), { baseline = slowest, speed_up = 0.5 })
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

-- The groups that vary the shape of the work: its size, types, cases, targets and files.
local t = require "harness"
local timing = require "timing"

local shapes = {}

local NOISE = arg[0]:gsub("[^/]*$", "") .. "../../scenarios/noise.lua"

local function line_of(points)
    return ("x = range(f32, 0.5, 100, %d)"):format(timing.points(points))
end

local function grid_of(side)
    local axis = ("range(f32, 0.5, 100, %d)"):format(timing.smoke and 32 or side)
    return ("x = %s, y = %s"):format(axis, axis)
end

local function one_case(expression, domain)
    return timing.scenario({ { "one", expression, domain } })
end

-- The constants are new each time, so that no driver has the kernels in its cache.
local function many_cases(count)
    local cases = {}
    for i = 1, timing.smoke and count // 100 or count do
        cases[i] = { "case" .. i, ("sin(x) * %a + x"):format(1 + math.random()), line_of(256) }
    end
    return timing.scenario(cases)
end

-- A contraction, so that the error does not grow with the length.
local function long_case(ops, points)
    local body = "local v = x for _ = 1, %d do v = v * 0.5 + x end return v"
    return one_case(body:format(ops // (timing.smoke and 200 or 2)), line_of(points))
end

local function run(path, target, ...)
    return timing.run(path, { "-t", target, "--no-images", ... })
end

function shapes.small()
    local tiny = one_case("sin(x)", line_of(256))
    timing.row { "one small case on `cpu`",
        result = timing.run(tiny, { "-t", "cpu" }, { repeats = 10 }),
        seconds = 0.03, notes = "best of 10" }
    local lost = one_case("1 - tanh(x)", ("x = random_bits(f32, %d)"):format(timing.points(65536)))
    timing.row { "a table of 65,536 points, a quarter of them beyond any precision",
        result = timing.run(lost, { "-t", "cpu" }) }
    timing.row { "1,000 small cases on `cpu`, no images", result = run(many_cases(1000), "cpu"),
        seconds = 2 }
    if timing.has("cuda") then
        timing.row { "1,000 small cases on `cuda`, no images", seconds = 15,
            result = run(many_cases(1000), "cuda") }
    end
    timing.row { "the noise on `cpu,opencl,vulkan`, with images", seconds = 2,
        result = timing.run(NOISE, { "-t", "cpu,opencl,vulkan" }, { repeats = 2 }),
        notes = "warm caches" }
end

-- path_of makes the scenario of a size. Memory may wobble by a tenth.
local function tenfold(what, size, path_of, target, most_growth, is_memory_flat)
    local small, large = run(path_of(size), target), run(path_of(10 * size), target)
    timing.row { ("%d %s on `%s`"):format(10 * size, what, target), result = large,
        baseline = { name = ("a tenth, in %.0f MiB"):format(small.mib), seconds = small.seconds },
        goal = { ("at most %d times the time"):format(most_growth),
            large.seconds <= most_growth * small.seconds },
        mib = is_memory_flat and 1.1 * small.mib or nil }
end

function shapes.scaling(targets)
    for _, target in ipairs(targets or { "cpu" }) do
        tenfold("points", 50000000, function(points)
            return one_case("sin(x)", line_of(points))
        end, target, 10, true)
        tenfold("ops", 1000, function(ops)
            return long_case(ops, 1 << 18)
        end, target, 12)
        tenfold("cases", 1000, many_cases, target, 12)
    end
end

local function every_backend()
    return { "cpu", "ieee", table.unpack(t.device_targets()) }
end

local function rate_row(title, result)
    local rate = tonumber(result.summary[1].points) / result.seconds / 1e6
    timing.row { title, result = result, notes = ("%.3g million points/s"):format(rate) }
end

local TYPES = { "f16", "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64" }

local function type_rows(target)
    for _, type in ipairs(TYPES) do
        local domain = ("x = random(%s, 1, 100, %d)"):format(type, timing.points(1 << 24))
        local expression = type:find("f") and "sqrt(x) * x + 1" or "(x * x + 1) ~ (x >> 1)"
        -- A run that judges nothing is an error, so ask first.
        local is_supported = t.run(one_case(expression, "x = values(" .. type .. ", { 1 })"),
            { "-t", target, "--no-images" }).summary[1].status ~= "unsupported"
        if is_supported then
            rate_row(("%s on `%s`"):format(type, target), run(one_case(expression, domain), target))
        else
            timing.not_measured(("%s on `%s`"):format(type, target), "unsupported")
        end
    end
end

local function size_rows(targets)
    for _, power in ipairs({ 8, 28 }) do
        local path = one_case("sin(x)", line_of(1 << power))
        rate_row(("2^%d points on `%s`"):format(power, targets), run(path, targets))
    end
end

local function backend_rows(target)
    local function row(title, path)
        timing.row { ("%s on `%s`"):format(title, target), result = run(path, target) }
    end
    size_rows(target)
    row("200 cases", many_cases(200))
    row("10,000 ops", long_case(10000, 1 << 16))
    type_rows(target)
end

local function file_rows()
    local rows = { "x" }
    for i = 1, timing.points(1000000) do
        rows[i + 1] = ("%.9g"):format(0.5 + i * 1e-4)
    end
    t.write("input.csv", table.concat(rows, "\n") .. "\n")
    rate_row("a CSV of 10^6 rows in",
        run(one_case("sin(x)", 'x = column(f32, "input.csv", "x")'), "cpu"))
    rate_row("a points.csv of 10^6 rows out",
        run(one_case("sin(x)", line_of(1000000)), "cpu", "--points", 1000000))

    local drawn = timing.run(one_case("sin(x) * cos(y)", grid_of(2048)), { "-t", "cpu" })
    rate_row("images of 2048 x 2048 out", drawn)
    t.write("input.png", t.read(drawn.out .. "/bench/one/cpu.png"))
    rate_row("that PNG in", run(one_case("sin(x)", 'x = channel(f32, "input.png", "r")'), "cpu"))
end

function shapes.wide(targets)
    targets = targets or every_backend()
    for _, target in ipairs(targets) do
        backend_rows(target)
    end
    size_rows(table.concat(targets, ","))
    file_rows()
end

return shapes

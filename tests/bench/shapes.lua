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

local function many_outputs(count)
    local body = 'local o = {} for i = 1, %d do o["o" .. i] = sin(x * i) + y end return o'
    return one_case(body:format(count), grid_of(256))
end

local function many_grids(count)
    local cases = {}
    for i = 1, timing.smoke and count // 10 or count do
        cases[i] = { "case" .. i, ("sin(x * %d) + y"):format(i), grid_of(128) }
    end
    return timing.scenario(cases)
end

-- A case for each of the names, which are columns or channels of the file.
local function case_for_each(axis, file, names)
    local cases = {}
    for i, name in ipairs(names) do
        cases[i] = { name, "x * x", ("x = %s(f32, %q, %q)"):format(axis, file, name) }
    end
    return timing.scenario(cases)
end

local function numbered_names(count)
    local names = {}
    for i = 1, count do
        names[i] = ("c%04d"):format(i)
    end
    return names
end

local function many_columns(count)
    local names = numbered_names(count)
    local lines = { table.concat(names, ",") }
    for row = 1, timing.points(20000) do
        local cells = {}
        for i = 1, count do
            cells[i] = ("%.4f"):format(math.random())
        end
        lines[row + 1] = table.concat(cells, ",")
    end
    t.write("columns.csv", table.concat(lines, "\n") .. "\n")
    return case_for_each("column", "columns.csv", names)
end

-- An OpenEXR file of halves, with no compression.
local function many_channels(count)
    local side, names = timing.smoke and 16 or 512, numbered_names(count)
    local window = ("<i4i4i4i4"):pack(0, 0, side - 1, side - 1)
    local channel = ("<Bi4i4i4i4"):pack(0, 1, 0, 1, 1)
    local header = "\x76\x2f\x31\x01\2\0\0\0"
    for _, attribute in ipairs({
        { "channels", "chlist", table.concat(names, channel) .. channel .. "\0" },
        { "compression", "compression", "\0" },
        { "dataWindow", "box2i", window },
        { "displayWindow", "box2i", window },
        { "lineOrder", "lineOrder", "\0" },
        { "pixelAspectRatio", "float", ("<f"):pack(1) },
        { "screenWindowCenter", "v2f", ("<ff"):pack(0, 0) },
        { "screenWindowWidth", "float", ("<f"):pack(1) },
    }) do
        header = header .. ("<zzs4"):pack(table.unpack(attribute))
    end
    local offsets, rows = {}, {}
    for y = 0, side - 1 do
        rows[y + 1] = ("<i4s4"):pack(y, ("<I2"):pack(0x3800 + y):rep(side * count))
        offsets[y + 1] = ("<I8"):pack(#header + 1 + 8 * side + y * #rows[1])
    end
    t.write("channels.exr", header .. "\0" .. table.concat(offsets) .. table.concat(rows))
    return case_for_each("channel", "channels.exr", names)
end

-- The fields are what grows, its smaller size, path_of, which makes the scenario of a size, and the
-- options of the run. Time may grow most_growth times. Flat memory may wobble by a tenth.
local function tenfold(target, growth)
    local function run_of(size)
        local words = { "-t", target, table.unpack(growth.options or { "--no-images" }) }
        local result = timing.run(growth.path_of(size), words)
        result.disk_mib = t.execute({ "du", "-sk", result.out }).stdout:match("%d+") / 1024
        return result
    end
    local small = run_of(growth.size)
    local large, most = run_of(10 * growth.size), growth.most_growth or 12
    timing.row { ("%d %s on `%s`"):format(10 * growth.size, growth[1], target), result = large,
        baseline = { name = ("a tenth, in %.0f MiB"):format(small.mib), seconds = small.seconds },
        goal = { ("at most %d times the time"):format(most),
            large.seconds <= most * small.seconds },
        notes = ("from %.2f to %.2f CPU seconds, and from %.1f to %.1f MiB on disk"):format(
            small.cpu_seconds, large.cpu_seconds, small.disk_mib, large.disk_mib),
        mib = growth.is_memory_flat and 1.1 * small.mib or nil }
end

local WORST_POINTS_ONLY = { "--no-images", "--points", 0 }
local GROWTHS = {
    { "points", size = 50000000, most_growth = 10, is_memory_flat = true,
        path_of = function(points) return one_case("sin(x)", line_of(points)) end },
    { "ops", size = 1000, path_of = function(ops) return long_case(ops, 1 << 18) end },
    { "cases", size = 1000, path_of = many_cases },
    { "cases of 128 by 128, with images,", size = 40, path_of = many_grids, options = {} },
    { "outputs at 256 by 256, with images,", size = 6, path_of = many_outputs, options = {} },
    { "columns of 20,000 rows", size = 20, path_of = many_columns, options = WORST_POINTS_ONLY },
    { "channels of 512 by 512", size = 10, path_of = many_channels },
}

function shapes.scaling(targets)
    for _, target in ipairs(targets or { "cpu" }) do
        for _, growth in ipairs(GROWTHS) do
            tenfold(target, growth)
        end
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

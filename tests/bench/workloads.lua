-- Twenty pieces of ordinary work, whose sources are in workloads/. They are there to find what the
-- other groups miss, so each is timed as a user meets it: with pictures, and with empty caches.
local t = require "harness"
local timing = require "timing"

local SOURCES = arg[0]:gsub("[^/]*$", "") .. "workloads/"
local SHARDS = 8

-- Each is a title, a command, a source, its targets, and further words. A merge is of a run with
-- those words, whose shards are not timed.
local WORKLOADS = {
    { "Lua: 21 activations in narrow types", "run", "activations.lua", "cpu,vulkan" },
    { "Lua: a network of 20,000 ops", "run", "network.lua", "cpu" },
    { "Lua: 64 polynomials, fitted in the scenario", "run", "fitted.lua", "cpu" },
    { "Lua: distances in f32 and f64", "run", "geodesy.lua", "cpu,opencl" },
    { "Lua: a transform with 32 outputs", "run", "transform.lua", "cpu,vulkan" },
    { "Lua: a checksum and a blend in integers", "run", "integers.lua", "cpu,vulkan" },
    { "Lua: 24 columns of a CSV", "run", "sensors.lua", "cpu" },
    { "Lua: a root that cancels", "explain", "quadratic.lua", "vulkan" },
    { "Lua: the network", "explain", "network.lua", "cpu" },
    { "Lua: the polynomials", "merge", "fitted.lua", "cpu,ieee" },
    { "GLSL: a vignette at 256 by 256", "run", "vignette.glsl", "vulkan", "-D", "size=256x256" },
    { "GLSL: a terrain at 320 by 180", "run", "terrain.glsl", "vulkan,opengl", "-D",
        "size=320x180" },
    { "GLSL: nine functions of colour", "run", "grading.glsl", "cpu,vulkan", "--function", "*",
        "--domain", "c=0..4 v=0..1 amount=0..2 power=0.5..2", "--samples", 1 << 18 },
    { "GLSL: the terrain at 64 by 36", "explain", "terrain.glsl", "vulkan", "-D", "size=64x36" },
    { "GLSL: the vignette at 1920 by 1080", "merge", "vignette.glsl", "cpu,vulkan", "-D",
        "size=1920x1080" },
    { "HLSL: a material under \"spec\"", "run", "material.hlsl", "vulkan", "--function", "Shade",
        "--domain", "light=0.01..1 view=0.01..1 roughness=0.05..1", "--tolerance", "spec" },
    { "HLSL: an integral through the atmosphere", "explain", "material.hlsl", "vulkan",
        "--function", "Transmittance", "--domain", "height=0..60 slope=0..1", "--samples", 4096 },
    { "C: a quick log2 over 16 binades", "run", "numerics.h", "cc", "--function", "quick_log2",
        "--against", "log2", "--domain", "x=2^-8..2^8" },
    { "C: an orbit and an option in f64", "run", "numerics.h", "cc,cpu", "--function",
        "eccentric_anomaly", "--function", "call_price", "--samples", 1 << 17, "--domain",
        "mean=0..pi eccentricity=0..0.7 spot=50..200 volatility=0.05..1 years=0.1..5" },
    { "C: a filter's response", "explain", "numerics.h", "cc", "--function", "step_response",
        "--domain", "cutoff=0.001..0.4 quality=0.5..10", "--samples", 1 << 14 },
}

local function write_sensors()
    local lines = {}
    for row = 0, timing.smoke and 100 or 10000 do
        local cells = { row == 0 and "seconds" or row }
        for sensor = 1, 24 do
            cells[sensor + 1] = row == 0 and "sensor " .. sensor
                or ("%.2f"):format(10000 * math.exp(math.sin(row / 700 + sensor)))
        end
        lines[row + 1] = table.concat(cells, ",")
    end
    t.write("sensors.csv", table.concat(lines, "\n") .. "\n")
end

local function time(command, source, targets, ...)
    local out = t.path("out")
    t.execute({ "rm", "-rf", out })
    local words = { source, "-t", targets, "-o", out, "--quiet", ... }
    if command == "explain" then
        return timing.command({ "explain", table.unpack(words) })
    elseif command == "run" then
        return timing.command({ "run", "--exit-zero", table.unpack(words) })
    end
    for shard = 1, SHARDS do
        timing.command({ "run", "--shard", shard .. "/" .. SHARDS, table.unpack(words) })
    end
    return timing.command({ "merge", out, "--quiet", "--exit-zero", "--again" })
end

local function has_all(title, source, targets)
    if source:find("%.h$") and t.execute({ "sh", "-c", "command -v clang" }).stdout == "" then
        timing.not_measured(title, "no clang")
        return false
    end
    for target in targets:gmatch("[^,]+") do
        if not timing.has(target) then
            return false
        end
    end
    return true
end

return function()
    write_sensors()
    for _, workload in ipairs(WORKLOADS) do
        local title, command, name, targets = table.unpack(workload)
        title = ("%s: `%s` on `%s`"):format(title, command, targets)
        if has_all(title, name, targets) then
            local source = t.write(name, t.read(SOURCES .. name))
            local result = time(command, source, targets, table.unpack(workload, 5))
            timing.row { title, result = result,
                notes = ("%.2f CPU seconds"):format(result.cpu_seconds) }
        end
    end
end

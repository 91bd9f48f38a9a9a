-- Times whole commands, and prints them as the rows of a Markdown table.
local t = require "harness"

local timing = {
    cts = nil, -- the path of OpenCL-CTS's test_bruteforce
    smoke = false, -- tiny sizes, to check the benchmarks themselves
    repeats = 1,
    missed = 0,
}

local LIMIT_SECONDS = 7200
local SMOKE_POINTS = 1 << 12
local KERNEL_CACHE = t.path("kernel-cache") -- of NVIDIA's drivers
local tools = t.binary:gsub("[^/]*$", "") .. "bench-"

function timing.points(count)
    return timing.smoke and math.min(count, SMOKE_POINTS) or count
end

-- The axis of an exhaustive sweep.
function timing.every_f32()
    return timing.smoke and "every(f32, 1, 1.0005)" or "every(f32)"
end

-- The fastest of some runs: { seconds, mib, cpu_seconds }. prepare, if given, runs before each.
local function measure(words, repeats, prepare, cache_home)
    local best
    for _ = 1, math.max(repeats or 1, timing.repeats) do
        if prepare then
            prepare()
        end
        local command = { tools .. "measure", table.unpack(words) }
        local run = t.execute(command, { limit = LIMIT_SECONDS,
            env = { CUDA_CACHE_PATH = KERNEL_CACHE,
                __GL_SHADER_DISK_CACHE_PATH = KERNEL_CACHE, XDG_CACHE_HOME = cache_home } })
        t.exits(run, 0)
        local seconds, mib, cpu_seconds = run.stdout:match("(%S+) (%S+) (%S+)")
        if not best or tonumber(seconds) < best.seconds then
            best = { seconds = tonumber(seconds), mib = tonumber(mib),
                cpu_seconds = tonumber(cpu_seconds) }
        end
    end
    return best
end

-- Times any command of ulpscope, with every driver's cache empty.
function timing.command(arguments)
    return measure({ t.binary, table.unpack(arguments) }, 1, function()
        t.execute({ "rm", "-rf", KERNEL_CACHE })
        t.execute({ "mkdir", KERNEL_CACHE })
    end, KERNEL_CACHE)
end

local function read_cases(manifest)
    local cases = {}
    for entry in manifest:match('"cases":%s*(%b[])'):gmatch("%b{}") do
        cases[entry:match('"case":%s*"(.-)"')] = {
            judge = entry:match('"judge":%s*"(.-)"'),
            points = tonumber(entry:match('"points":%s*(%d+)')),
            slow_points = tonumber(entry:match('"slow_points":%s*(%d+)')),
        }
    end
    return cases
end

-- Times "ulpscope run". The result also has summary.csv's rows, and run.json's cases by name.
-- The options are repeats, and cold, which empties the kernel cache before each run.
function timing.run(path, arguments, options)
    options = options or {}
    local out = t.path("out")
    local words = { t.binary, "run", path, "-o", out, "--quiet", "--exit-zero" }
    table.move(arguments, 1, #arguments, #words + 1, words)
    local result = measure(words, options.repeats, function()
        t.execute({ "rm", "-rf", out, options.cold and KERNEL_CACHE or nil })
    end)
    result.out = out
    result.summary = t.csv(out .. "/summary.csv")
    result.cases = read_cases(t.read(out .. "/run.json"))
    return result
end

-- Writes a scenario. A case is { name, expression, domain }, and may end with further fields. Its
-- inputs are x, then y, then z.
function timing.scenario(cases)
    local lines = {}
    for i, case in ipairs(cases) do
        local inputs = case[3]:find("z =") and "x, y, z" or case[3]:find("y =") and "x, y" or "x"
        lines[i] = ("case %q { expr = function(%s) %s%s end, domain = { %s }, %s }\n"):format(
            case[1], inputs, case[2]:find("return") and "" or "return ", case[2], case[3],
            case[4] or "")
    end
    return t.scenario(table.concat(lines), "bench")
end

-- Baselines --------------------------------------------------------------------------------------

local function total(name, functions, seconds_of)
    local seconds = 0
    for _, f in ipairs(functions) do
        seconds = seconds + seconds_of(f)
    end
    return { name = name, seconds = seconds }
end

local cts_seconds = {}

-- nil without --cts. Each function is measured once, however many rows need it.
function timing.cts_baseline(functions)
    return timing.cts and total("OpenCL-CTS", functions, function(f)
        local words = { timing.cts, "-1", "-d", "-r", f }
        if timing.smoke then
            table.insert(words, 2, "-w")
        end
        cts_seconds[f] = cts_seconds[f] or measure(words).seconds
        return cts_seconds[f]
    end)
end

function timing.scalar_baseline(functions)
    local first = timing.smoke and "0x3f800000" or 0
    return total("scalar loop", functions, function(f)
        return measure({ tools .. "scalar-loop", f, first, timing.points(1 << 32) }).seconds
    end)
end

function timing.mpfr_baseline(f, low, high, points)
    local seconds = measure({ tools .. "mpfr-loop", f, low, high, points }).seconds
    return { name = "MPFR loop", seconds = seconds }
end

-- The table --------------------------------------------------------------------------------------

local function line(...)
    io.stdout:write("| ", table.concat({ ... }, " | "), " |\n"):flush()
end

function timing.heading(title)
    print("\n## " .. title .. "\n")
    line("work", "seconds", "MiB", "baseline", "its seconds", "speed-up", "notes", "goal")
    line("---", "--:", "--:", "---", "--:", "--:", "---", "---")
end

local function figure(value)
    return (value >= 100 and "%.0f" or "%.3g"):format(value)
end

-- Each goal is its text and whether it is met, or nil if that was not measured.
local function goals_of(row)
    local result, goals = row.result, { row.goal }
    local speed_up = row.baseline and row.baseline.seconds / result.seconds
    if row.seconds then
        goals[#goals + 1] = { ("under %g s"):format(row.seconds), result.seconds < row.seconds }
    end
    if row.mib then
        goals[#goals + 1] = { ("under %.0f MiB"):format(row.mib), result.mib < row.mib }
    end
    if row.speed_up then
        local met = speed_up and speed_up >= row.speed_up
        goals[#goals + 1] = { ("%.3gx"):format(row.speed_up), met }
    end
    return goals, speed_up
end

-- The fields are the title, result, baseline, notes, and the goals: seconds, mib, speed_up, goal.
function timing.row(row)
    local goals, speed_up = goals_of(row)
    local verdicts = {}
    for i, goal in ipairs(goals) do
        local met = goal[2]
        local verdict = met and "met" or met == nil and "no baseline" or "**missed**"
        verdicts[i] = goal[1] .. ": " .. verdict
        timing.missed = timing.missed + (met == false and 1 or 0)
    end
    local baseline = row.baseline
    line(row[1], figure(row.result.seconds), ("%.0f"):format(row.result.mib),
        baseline and baseline.name or "", baseline and figure(baseline.seconds) or "",
        speed_up and figure(speed_up) .. "x" or "", row.notes or "", table.concat(verdicts, "; "))
end

function timing.not_measured(title, reason)
    line(title, "", "", "", "", "", reason, "not measured")
end

-- Whether the target's backend has a device. If not, a row says so.
function timing.has(target)
    local row = t.rows(t.devices(), { backend = target:match("^%w+") })[1]
    if row.kind == "absent" then
        timing.not_measured("`" .. target .. "`", "absent")
    end
    return row.kind ~= "absent"
end

return timing

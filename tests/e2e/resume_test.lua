-- Runs that are stopped, killed or starved, and then taken up again.
local folders = require "folders"
local gate = require "gate"
local t = require "harness"

local words = folders.words
local BLOCK = 1 << 16
local POINTS = 8 * BLOCK - 1 -- eight blocks, on one thread
local SCENARIO = [[
case "first" { expr = sqrt, domain = { x = range(f32, 0, 9, 3) } }
case "long" { expr = function(x) return { victim = x / (args.by or 3) } end,
    domain = { x = range(f32, 0, 9, args.points or ]] .. POINTS .. ") } }"
local KILLS = tonumber(os.getenv("ULPSCOPE_TEST_KILLS")) or 4
local GATED = { "-t", "faulty:gated" }
local TERM = "kill -TERM $run"

-- The first checkpoint comes with the first chunk.
local function run_words(folder, ...)
    return words({ "run", t.path("scenario.lua"), "-j", "1", "-o", t.path(folder),
        "--checkpoint", "1e-9" }, ...)
end

local function interrupt(action, ...)
    return gate.interrupt(4, action, run_words("out", ...))
end

-- Writes the scenario, and returns the folder of an undisturbed run.
local function undisturbed(...)
    t.scenario(SCENARIO)
    t.exits(gate.run(run_words("single", ...)), 0)
    return t.path("single")
end

local function finish(...)
    local run = gate.run(run_words("out", ...))
    t.exits(run, 0)
    return run
end

local function launched_at_most(points)
    t.truthy(gate.points_launched() <= points, gate.points_launched() .. " points launched")
end

t.test("the same command resumes after any signal", function()
    local single = undisturbed(GATED)
    for signal, code in pairs({ HUP = 129, INT = 130, KILL = 137, USR1 = 138, TERM = 143 }) do
        local stopped = interrupt("kill -" .. signal .. " $run", GATED)
        t.exits(stopped, code)
        t.equal(stopped.stderr:find("the same command resumes") ~= nil, signal ~= "KILL")
        t.matches(finish(GATED).stderr, "^ulpscope: resumed with [%a ]*[%d.]+%% already done\n")
        launched_at_most(signal == "KILL" and POINTS - 1 or 6 * BLOCK)
        folders.same_results(t.path("out"), single)
    end
end)

t.test("a shard resumes, and keeps its twin out meanwhile", function()
    local single = undisturbed(GATED)
    local twin = interrupt([["$@"; echo "twin $?"; kill -KILL $run]], GATED, { "--shard", "1/2" })
    t.equal(twin.stdout, "twin 3\n")
    t.contains(twin.stderr, "another run is writing shard 1/2")
    t.lacks(finish(GATED, { "--shard", "2/2" }).stderr, "resumed")
    t.contains(t.ulpscope({ "merge", t.path("out") }).stderr, "shard 1/2 is missing: it has begun")
    t.contains(finish(GATED, { "--shard", "1/2" }).stderr, "resumed")
    t.equal(t.files(t.path("out/shards")), { "1-of-2.tally", "2-of-2.tally" })
    t.exits(t.ulpscope({ "merge", t.path("out") }), 0)
    folders.same_results(t.path("out"), single)
end)

t.test("a stopped shard's earlier result counts only if it is of the same run", function()
    t.scenario(SCENARIO)
    for id, code in pairs({ ["--quiet"] = 3, ["--run-id=night"] = 0 }) do
        local shard = { "--shard", "1/1", id }
        finish(GATED, shard)
        t.exits(interrupt("kill -KILL $run", GATED, shard), 137)
        local merged = t.ulpscope({ "merge", t.path("out") })
        t.exits(merged, code)
        t.equal(merged.stderr:find("shard 1/1 is stale: it has begun again") ~= nil, code == 3)
    end
end)

t.test("work is not resumed with a library that was rebuilt, or in another run", function()
    t.scenario(SCENARIO)
    local function preload(value)
        return { ASAN_OPTIONS = "verify_asan_link_order=0",
            LD_PRELOAD = t.build_library("mine.so", ("int mine = %d;"):format(value)) }
    end
    for reason, later in pairs({
        ["a library that LD_PRELOAD brings in had other contents"] = { 2, {} },
        ["it has no run id"] = { 1, { "--run-id", "tonight" } },
    }) do
        t.exits(gate.interrupt(4, TERM, run_words("out", GATED), preload(1)), 143)
        local run = gate.run(run_words("out", GATED, later[2]), preload(later[1]))
        t.contains(run.stderr, "starts afresh, since its checkpoint is stale: " .. reason)
        t.lacks(run.stderr, "resumed")
    end
end)

-- "compile-error" is out from the start, and "brittle" from the third block on.
for _, targets in ipairs({ "faulty:brittle", "faulty:compile-error,faulty:brittle" }) do
    local arguments = words(GATED, { "-t", targets })
    local crashing = { FAULTY_CRASH_POINT = 5 * BLOCK + 7 }
    local function resume(env)
        t.scenario(SCENARIO)
        local single = gate.run(run_words("single", arguments), env)
        t.exits(gate.interrupt(7, TERM, run_words("out", arguments), crashing), 143)
        local resumed = gate.run(run_words("out", arguments), env)
        t.exits(resumed, single.code)
        folders.same_results(t.path("out"), t.path("single"))
        local summary = t.csv(t.path("out/summary.csv"))
        return resumed, t.row(summary, { case = "long", device = "brittle" })
    end

    t.test("the others' work is kept if a target breaks again: " .. targets, function()
        local resumed, row = resume(crashing)
        t.equal(row.status, "error")
        t.lacks(resumed.stderr, "goes back")
        launched_at_most(3 * BLOCK + BLOCK) -- the rest, and the block that broke it
    end)

    t.test("a target that works again is taken up from before it broke: " .. targets, function()
        local resumed, row = resume()
        t.equal(row.status, "measured")
        t.contains(resumed.stderr, 'case "long" goes back')
        launched_at_most(POINTS - 1 + BLOCK)
    end)
end

t.test("a case that finished with a broken target is not done again", function()
    t.scenario((SCENARIO:gsub("expr = sqrt", "expr = function(x) return { victim = x } end")))
    local arguments = run_words("out", GATED, { "-t", "faulty:compile-error" })
    t.exits(gate.interrupt(4, TERM, arguments), 143)
    t.matches(t.read(t.path("launches")), "^3\n")
    t.exits(gate.run(arguments), 3)
    t.lacks("\n" .. t.read(t.path("launches")), "\n3\n")
    t.equal(#t.rows(t.csv(t.path("out/summary.csv")), { status = "measured" }), 2)
end)

t.driver_test("a case that the host took over from a device stays there", function()
    local pocl = t.software_target("opencl")
    t.scenario([[case "judged" { expr = sin, domain = { x = every(f32, 1, 1.1) } }
        case "without end" { expr = sin, domain = { x = range(f32, 0, 1, 2^44) } }]])
    local arguments = run_words("out", { "-t", pocl, "--judge", "device", "--no-images" })
    -- PoCL adds these flags to every program, and the judge does not compile with them.
    t.exits(folders.script([["$@" & run=$!
        until ls "$0"/.*.checkpoint/*.tally; do kill -0 $run && sleep 0.01 || exit 99; done
        kill -TERM $run; wait $run]], t.path("out"), arguments,
        { env = { POCL_EXTRA_BUILD_FLAGS = "-Djudge_results=1" } }), 143)
    local resumed = t.ulpscope(words(arguments, { "-c", "judged" }))
    t.exits(resumed, 0)
    t.contains(resumed.stderr, "judged was judged on the host: it was begun there")
    t.lacks(t.read(t.path("out/run.json")), '"judge": "device"')
end)

t.test("stale or damaged work is never resumed", function()
    t.scenario(SCENARIO)
    local arguments = words(GATED, { "-c", "long", "--no-images" })
    t.exits(interrupt(TERM, arguments), 143)
    local name = "out/" .. t.files(t.path("out"))[1]
    local saved = t.read(t.path(name))
    local function starts_afresh(reason, ...)
        local run = finish(arguments, { ... })
        t.contains(run.stderr, 'case "long" starts afresh')
        t.contains(run.stderr, reason)
        t.lacks(run.stderr, "resumed")
        t.equal(gate.points_launched(), POINTS)
        t.write(name, saved)
    end
    starts_afresh("the scenario or ulpscope itself has changed", "-D", "by=5")
    starts_afresh('--points "65536", not "7"', "--points", "7")
    starts_afresh("lacks the outputs that --record needs", "--record")
    folders.flip(name, #saved // 2)
    starts_afresh("is damaged")
    t.contains(finish(arguments).stderr, "resumed")
end)

t.test("a worker that is killed changes no table, and one that is stopped times out", function()
    local single = undisturbed(GATED)
    local workers = "$(cat /proc/$run/task/*/children)"
    t.exits(interrupt("kill -KILL " .. workers .. "; open_gate", GATED), 0)
    folders.same_results(t.path("out"), single)

    local run = interrupt("kill -STOP " .. workers, GATED, { "-c", "long", "--timeout", "3" })
    t.exits(run, 3)
    t.contains(run.stderr, "--timeout")
    t.cells(t.row(t.csv(t.path("out/summary.csv")), { case = "long" }), { status = "error" })
    folders.same_results(t.path("out/previous"), single)
end)

t.test("a checkpoint or a shard that cannot be written is named, and loses nothing", function()
    t.scenario(SCENARIO)
    local arguments = { "-t", "cpu", "--shard", "1/2" }
    finish(arguments)
    local before = t.read(t.path("out/shards/1-of-2.tally"))
    for seconds, name in pairs({ ["1e-9"] = "checkpoint/%x+", ["1000"] = "1%-of%-2" }) do
        local run = folders.script('ulimit -f 2 && "$@"', "sh",
            run_words("out", arguments, { "--checkpoint", seconds }))
        t.exits(run, 3)
        t.matches(run.stderr, "cannot write .*" .. name .. "%.tally: File too large")
        t.truthy(t.read(t.path("out/shards/1-of-2.tally")) == before, "the earlier shard")
        t.lacks(table.concat(t.files(t.path("out"))), ".partial")
    end
end)

t.test("a SIGKILL at a random moment never costs a table", function()
    local arguments = { "-t", "cpu", "-D", "points=1e7", "--checkpoint", "0.004" }
    local single = undisturbed(arguments)
    local summary = t.read(single .. "/summary.csv")
    local seconds = tonumber(t.read(single .. "/run.json"):match('"seconds": ([%d.]+)'))
    finish(arguments)
    math.randomseed(6)
    local kills = 0
    while kills < KILLS do
        local run = folders.script('"$@" & sleep $0; kill -KILL $! 2>/dev/null; wait $!',
            ("%.4f"):format(math.random() * seconds), run_words("out", arguments))
        if run.code == 137 then
            kills = kills + 1
        else
            t.exits(run, 0)
            folders.same_results(t.path("out"), single)
        end
        -- In the middle of publishing, the table is on its way in or out.
        local whole = 0
        for _, place in ipairs({ "out", "out/previous" }) do
            local path = t.path(place .. "/summary.csv")
            whole = whole + (t.exists(path) and 1 or 0)
            t.truthy(not t.exists(path) or t.read(path) == summary, path)
        end
        t.truthy(whole > 0, "a table is left")
    end
    finish(arguments)
    folders.same_results(t.path("out"), single)
end)

t.finish()

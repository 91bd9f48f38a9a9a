-- Many threads, targets and kinds of case at once. ./dev races runs these under ThreadSanitizer.
local folders = require "folders"
local gate = require "gate"
local t = require "harness"

local faulty = { binary = t.binary .. "-faulty" }
local SCENARIO = [[
case "grid" { expr = function(x, y) return { a = sin(x) * y, b = x / 3 } end,
    domain = { x = range(f32, 0, 9, 256), y = range(f32, 0, 1, 300) }, tolerance = "spec" }
case "victim" { expr = function(x) return { victim = x + 0.1 } end,
    domain = { x = range(f32, 0, 19999, 200000) }, tolerance = "equal" }
case "spelled" { expr = function(x) return x * x + x end,
    against = same_target(function(x) return x * (x + 1) end),
    domain = { x = logrange(f32, 1, 9, 100000) } }
case "quotient" { expr = function(n) return 7 // n end, against = "ieee",
    domain = { n = every(i16, -9000, 9000) }, tolerance = "equal" }
case "cancelled" { expr = function(x) return exp(x) - 1 end,
    domain = { x = random(f64, -1, 1, 70000) } }
]]
local HEALTHY = "cpu,ieee/ftz,faulty:healthy"

local function run(...)
    return t.run_scenario(SCENARIO, { "--exit-zero", "--checkpoint", "0.001", ... }, faulty)
end

t.test("threads and checkpoints change no byte", function()
    local one, many = run("-t", HEALTHY, "-j", "1"), run("-t", HEALTHY, "-j", "7")
    t.exits(one, 0)
    t.exits(many, 0)
    folders.same_results(many.out, one.out)
end)

t.test("a target's rows depend neither on the pictures nor on how others fare", function()
    local alone = run("-t", "cpu", "-j", "1")
    local crowd = run("-j", "4", "--no-images", "-t", "faulty:run-crash,faulty:compile-crash,cpu",
        "-t", "faulty:sticky-error,faulty:writes-half,ieee/half")
    t.exits(crowd, 3)
    t.equal(#t.rows(crowd.summary, { status = "error" }), 4)
    t.equal(t.rows(crowd.summary, { target = "cpu" }), alone.summary)
end)

t.test("a failed baseline costs the rows that need it, and no others", function()
    local lost = t.run_scenario([[
        for _, output in ipairs { "victim", "spared" } do
            case(output) { expr = function(x) return { [output] = x / 3 } end, tolerance = "equal",
                domain = { x = range(f32, 0, 1, 100000) }, against = "faulty:run-crash" }
        end]], { "-t", "cpu,ieee", "-j", "4", "--no-images" }, faulty)
    t.exits(lost, 3)
    t.equal(#t.rows(lost.summary, { case = "victim", status = "error" }), 2)
    t.equal(#t.rows(lost.summary, { case = "spared", status = "pass", points = 100000 }), 2)
    t.contains(lost.summary[1].note, "its baseline faulty")
end)

t.test("a computed baseline is undefined wherever either expression is", function()
    local counted = t.run_scenario([[
        local function by(offset) return function(n) return { a = n, b = 7 // (n - offset) } end end
        local function whole(n) return { a = n, b = n } end
        for name, fields in pairs {
            walked = { by(0), "ieee" }, device = { by(0), "faulty:healthy" },
            first = { by(0), same_target(whole) }, second = { whole, same_target(by(1)) },
            both = { by(0), same_target(by(1)) } } do
            case(name) { expr = fields[1], against = fields[2], domain = { n = every(i16) } }
        end]], { "-t", "cpu", "--no-images", "--points", "0" }, faulty)
    t.exits(counted, 0)
    for name, count in pairs({ walked = 1, device = 1, first = 1, second = 1, both = 2 }) do
        t.cells(t.row(counted.summary, { case = name, output = "a" }), { undefined = 0 })
        t.cells(t.row(counted.summary, { case = name, output = "b" }), { undefined = count })
    end
end)

t.test("a stop amid many threads and a device loses nothing", function()
    local targets = "cpu,ieee/ftz,faulty:gated,faulty:run-crash"
    local single = run("-t", targets, "-j", "1", "--no-images")
    local words = { "run", t.path("scenario.lua"), "-o", t.path("stopped"), "-t", targets,
        "-j", "4", "--no-images", "--checkpoint", "0.001" }
    -- Four threads have at most eight blocks on their way.
    t.exits(gate.interrupt(12, "kill -TERM $run", words), 143)
    local resumed = gate.run(words)
    t.exits(resumed, 3)
    t.contains(resumed.stderr, "resumed")
    t.truthy(gate.points_launched() < 200000, "points launched")
    folders.same_results(t.path("stopped"), single.out)
end)

t.finish()

-- A field is left out only where the scenario says so, and never by a misspelt name.
local t = require "harness"

-- Three lines, so that a test's own text starts on the fourth.
local HEAD = [[
local limits, D = { sine = { ulp = 2 } }, { x = values(f32, { 1, 2 }) }
local TOY = "uniform float u = 1.; void mainImage(out vec4 c, vec2 p) { c = vec4(u); }"
local function nothing() end
]]

local function run(source)
    t.write("lib.lua", [[local lib = {}
        function lib.declare(name, bound) case(name) { expr = function() return 1 end,
            tolerance = bound } end
        function lib:method(bound) self.declare("c", bound) end
        return lib]])
    return t.run_scenario(HEAD .. source, { "-t", "ieee", "--no-images" })
end

local function assert_refused(source, place, cause)
    local result = run(source)
    t.equal(result.code, 2, source)
    t.contains(result.stderr, place .. ": ", source)
    t.contains(result.stderr, cause, source)
end

local function sine(fields)
    return 'case "c" { expr = sin, domain = D,\n' .. fields .. " }"
end

t.test("a field set to an entry that a table lacks exits 2 with its line", function()
    for _, source in ipairs {
        sine "against = limits.typo",
        sine "tolerance = limits.typo",
        sine "only = (limits.typo)",
        sine "seed = args.seed or limits.typo",
        sine "zip = true and limits.typo",
        sine '["max_iterations"] = limits.typo',
        sine "tolerance = { abs = 1, ulp = limits.typo }",
        sine "tolerance = { ulp = 9, outputs = { value = limits.typo } }",
        'case "c" { expr = sin, domain = { x = D.x,\nonly = limits.typo } }',
        'case "c" { expr = sin, domain = { x = values(f32, { 1,\nlimits.typo }) } }',
        'case "c" { domain = D, expr = function(x) return { a = x,\nb = limits.typo } end }',
        'local c = { expr = sin, domain = D }\nc.tolerance = limits.typo case "c" (c)',
        'shadertoy "c" { source = TOY, size = { 2, 2 },\ntime = limits.typo }',
        'shadertoy "c" { source = TOY, size = { 2, 2 },\nuniforms = { u = limits.typo } }',
        'glsl(TOY, {\nu = limits.typo })' .. sine "",
    } do
        assert_refused(source, "scenario.lua:5", "is nil, since limits.typo is not set")
    end
    assert_refused(sine "tolerance = { abs = 1, ulp = LIM }", "scenario.lua:5",
        "LIM is not defined")
end)

t.test("such a nil is followed through variables, arguments and results", function()
    local origin = "limits.typo is not set at " .. t.path("scenario.lua") .. ":4"
    for _, before in ipairs {
        "local bound = limits.typo",
        "local first = limits.typo local other, bound = 1, first",
        "local bound if D then bound = limits.typo end",
        "local function get() return limits.typo end local bound = get()",
        "local bound = limits.typo do local bound = nil end for bound = 1, 2 do end",
    } do
        assert_refused(before .. " " .. sine "tolerance = bound", "scenario.lua:5", origin)
    end
    assert_refused('require("lib").declare("c", limits.typo)', "lib.lua:3", origin)
    assert_refused('require("lib"):method(limits.typo)', "lib.lua:3", origin)
    assert_refused(sine "tolerance = nothing()", "scenario.lua:5", "ends without returning")
end)

t.test("a tolerance function must return something, and no entry that a table lacks", function()
    assert_refused(sine 'tolerance = function(t) if t.mode == "fast" then return "equal" end end',
        "scenario.lua:5", "ends without returning a value")
    assert_refused(sine "tolerance = { ulp = 9, outputs = { value = nothing } }",
        "scenario.lua:5", "ends without returning a value")
    assert_refused(sine "tolerance = function(t)\nreturn limits[t.backend] end",
        "scenario.lua:6", "limits[t.backend] is not set")
end)

t.test("a written nil, an unset -D and an omitted argument leave a field out", function()
    local source = {
        "local unset, cleared = args.bound, limits.typo cleared = cleared or nil",
        "local function none() local _ = limits.typo return nil end",
        'require("lib").declare("omitted")',
        'local c = { expr = sin, domain = D, seed = limits.typo } c.seed = nil case "reset" (c)',
    }
    for i, tolerance in ipairs {
        "nil", "args.bound", 'args["bound"]', "limits.typo or nil", "args.bound and limits.typo",
        "unset", "cleared", "none()", "none", "tonumber('x')",
        "function(t) return limits[t.backend] or nil end", "function() return args.bound end",
    } do
        source[#source + 1] = ('case "c%d" { expr = sin, domain = D, tolerance = %s }')
            :format(i, tolerance)
    end
    local result = run(table.concat(source, "\n"))
    t.exits(result, 0)
    t.equal(#t.rows(result.summary, { status = "measured" }), 14)
end)

t.test("following a nil changes nothing else in Lua", function()
    t.exits(run([[
        local function two() return 1, 2 end
        local function count(...) return select("#", ...) end
        local a, b = two()
        local list = { limits.typo, two() }
        assert(a == 1 and b == 2 and list[1] == nil and list[3] == 2)
        assert(next { x = limits.typo } == nil and count(limits.typo) == 1)
        assert(count(two()) == 2 and count(nothing()) == 0 and count((nothing())) == 1)
        local flags = { off = false }
        local off = flags.off
        assert(off == false and ({ off = flags.off }).off == false)
        local inner = {}
        local outer = setmetatable({}, { __index = function()
            local _ = limits.typo
            return inner
        end })
        outer.any.off = flags.off
        assert(inner.off == false)
        list[a], list[b] = list[b], list[a]
        assert(list[1] == 1 and list[2] == nil)
        local function down(n) if n == 0 then return n end return down(n - 1) end
        assert(down(300000) == 0)
        repeat local done = flags.off == false until done
        ]] .. sine ""), 0)
end)

t.test("a key in quotes is followed as one after a dot is", function()
    assert_refused([[local c = { expr = sin, domain = D }
        c["tolerance"] = limits['sin'] case "c" (c)]], "scenario.lua:5", "limits['sin'] is not set")
end)

t.finish()

-- The tolerance "spec": scenarios/conformance.lua on the ideal device and on the real drivers.
local t = require "harness"

local function conformance(target, ...)
    local run = t.run("scenarios/conformance.lua",
        { "-t", target, "-D", "points=256", "--no-images", "--points", "0", ... })
    return assert(run.summary, run.stderr)
end

-- The findings of docs/spec.md, which a driver may or may not still have.
local FINDINGS = {
    vulkan = { f32 = " exp fast_exp log fast_log " },
    opengl = { f32 = " exp fast_exp log fast_log ", f64 = " ldexp rint " },
}

local function is_finding(row)
    local names = (FINDINGS[row.target:match("^%a+")] or {})[row.case:match("f%d%d")]
    return names and names:find(" " .. row.output .. " ", 1, true)
end

-- A function that is a family of its own need not have a promise yet.
local function is_alone(row)
    return row.case:match("^(.*)_f%d%d") == row.output
end

-- Returns the f32 functions for which no point had a verdict, after checking that none is broken.
local function unpromised(summary)
    local has_verdict = {}
    for _, row in ipairs(summary) do
        t.truthy(row.status ~= "error" and (row.status ~= "fail" or is_finding(row)),
            ("%s %s is %s at %s"):format(row.case, row.output, row.status, row.first_over_at))
        if row.case:find("f32") and row.status ~= "unsupported" and not is_alone(row) then
            has_verdict[row.output] = has_verdict[row.output] or row.status ~= "unresolved"
        end
    end
    t.truthy(has_verdict.add)
    local names = {}
    for name, verdict in pairs(has_verdict) do
        names[#names + 1] = not verdict and name or nil
    end
    table.sort(names)
    return table.concat(names, " ")
end

local NATIVE = "fast_cos fast_div fast_exp fast_log fast_pow fast_recip fast_rsqrt fast_sin"
local ANGLES = "acos acosh asin asinh atan atan2 atanh cos cosh fast_cos fast_sin sin sinh tan tanh"

for api, expected in pairs({
    ieee = "",
    opencl = NATIVE,
    ["opencl/fast"] = NATIVE,
    cuda = "pown",
    vulkan = "cbrt erf erfc exp10 expm1 fmod hypot log10 log1p pown",
    webgpu = "cbrt erf erfc exp10 expm1 hypot log10 log1p pown",
    opengl = false,
    webgl = false,
    cc = false,
}) do
    t.test("ieee keeps every promise of " .. api, function()
        local names = unpromised(conformance("ieee", "-D", "api=" .. api, "-c", "*_moderate"))
        if expected then
            t.equal(names, expected)
        else
            t.contains(names, "sin sinh tan tanh")
        end
    end)
end

for backend, expected in pairs({ opencl = NATIVE, vulkan = "", opengl = ANGLES, cuda = "pown" }) do
    t.test(backend .. " keeps its promises", function()
        local rows = conformance(t.need(backend).target, "-c", "*_moderate", "-c", "*_f32_specials")
        t.equal(unpromised(rows), expected)
    end)
end

local RANDOM_EXPRESSIONS = [[
local unary = { abs, floor, fract, sqrt, rsqrt, exp2, log2, sin, function(a) return -a end }
local binary = {
  function(a, b) return a + b end, function(a, b) return a - b end,
  function(a, b) return a * b end, function(a, b) return a / b end,
}
local others = {
  min, max, pow, step,
  function(a, b, c) return mix(a, b, c) end, function(a, b, c) return fma(a, b, c) end,
  function(a, b, c) return where(lt(a, b), c, a) end, function(a) return f32(i32(a * 8)) end,
}
local arities = { 2, 2, 2, 2, 3, 3, 3, 1 }
local function pick(list) return list[math.random(#list)] end

for n = 1, 2 do
  case("random" .. n) {
    expr = function(x, y, z)
      local outputs = {}
      for k = 1, 24 do
        local pool = { f32(pick { 0.1, 1, 2, 3, 0.5, 1000.5 }), x, y, z }
        for _ = 1, math.random(2, 7) do
          local kind, a = math.random(6), pool[#pool]
          if kind == 1 then
            pool[#pool + 1] = pick(unary)(a)
          elseif kind == 2 then
            local i = math.random(#others)
            pool[#pool + 1] = others[i](table.unpack({ pick(pool), a, pick(pool) }, 1, arities[i]))
          else
            pool[#pool + 1] = pick(binary)(pool[math.random(#pool - 1)], a)
          end
        end
        outputs["o" .. k] = pool[#pool]
      end
      return outputs
    end,
    domain = {
      x = random(f32, -3, 3, 2048), y = random(f32, 0, 1000, 2048),
      z = n % 2 == 0 and random_bits(f32, 2048) or random(f32, 0, 1, 2048),
    },
    tolerance = "spec",
  }
end
]]

t.test_each_device("random expressions keep to the promises", function(target)
    local run = t.run_scenario(RANDOM_EXPRESSIONS,
        { "-t", target .. "," .. target .. "/fast", "--no-images", "--points", "0" })
    t.equal(t.rows(run.summary, { status = "fail" }), {})
    t.equal(t.rows(run.summary, { status = "error" }), {})
    t.truthy(#t.rows(run.summary, { status = "pass", target = target }) >= 24)
end)

local function status_at(target, tolerance, expression, x, y)
    local run = t.run_scenario(([[case "point" { expr = function(x, y) return %s end,
        domain = { x = values(f32, { %s }), y = values(f32, { %s }) }, tolerance = "%s" }]]):format(
        expression, x, y, tolerance), { "-t", target, "--no-images" })
    return t.row(run.summary, { case = "point" })
end

t.test("a device may take only the liberties that its API gives", function()
    local opencl, vulkan = t.need("opencl").target, t.need("vulkan").target
    t.cells(status_at(opencl, "spec", "x * x - y", "1 + 2^-12", "1 + 2^-11"), { status = "pass" })
    t.cells(status_at(vulkan, "spec", "(x + y) - x", "1e8", "1"), { status = "pass" })
    t.cells(status_at("ieee/ftz", "spec:cuda", "x * y", "2^-126", "0.5"), { status = "fail" })
    t.cells(status_at("ieee/rtz", "spec:cuda", "x / y", "1", "3"), { status = "fail", over = 1 })
end)

t.test("a point without a promise is undefined, and the note names the op", function()
    local row = status_at(t.need("vulkan").target, "spec", "pow(x, y) + 1", "-2, 2", "2")
    t.cells(row, { status = "pass", points = 2, undefined = 1 })
    t.contains(row.note, "pow")
end)

t.finish()

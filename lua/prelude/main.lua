-- Builds a scenario's globals and runs it. C calls the two functions returned here.

local axes = require "prelude.axes"
local cases = require "prelude.cases"
local functions = require "prelude.functions"
local guards = require "prelude.guards"
local library = require "prelude.library"
local native = require "native"
local report = require "prelude.report"
local shaders = require "prelude.shaders"
local shadertoy = require "prelude.shadertoy"
local sources = require "prelude.sources"
local stable = require "prelude.stable"

local main = {}

local WITHHELD = {
  collectgarbage = true, debug = true, dofile = true, io = true, loadfile = true, os = true,
  package = true, warn = true,
}

--- An undefined global is nil, as always in Lua. But a nil can drop a field or an output unseen.
---@param environment table
---@param name any
local function warn_undefined(environment, name)
  if WITHHELD[name] then
    report.warn("'%s' is not available in a scenario", name)
  elseif sources.is_name(name) then
    local site = native.site()
    if cases.undefined_at[site] ~= name then
      cases.undefined_at[site] = name
      local names = {}
      for key in next, environment do
        names[#names + 1] = type(key) == "string" and key or nil
      end
      table.sort(names)
      report.warn("'%s' is not defined%s", name, report.suggestion(name, names))
    end
  end
end

--- An integer too large for Lua stays text, which u64(args.name) reads in full.
---@param text string
---@return string|number
local function read_value(text)
  local sign, hex = text:match("^([-+]?)(0[xX]%x+)$")
  if hex then
    return (sign == "-" and -1 or 1) * guards.numeral(hex)
  end
  local exponent = text:match("^2%^(%-?%d+)$")
  local number = exponent and 2 ^ tonumber(exponent) or text == "-0" and -0.0 or tonumber(text)
  local has_lost_digits = math.type(number) == "float" and text:find("^[-+]?%d%d+$")
  return not has_lost_digits and number or text
end

---@param defines string[] each "name=value"
---@return table<string, string|number>
local function read_args(defines)
  local args = {}
  for _, define in ipairs(defines) do
    local name, value = define:match("^([^=]+)=(.*)$")
    if not name then
      report.fail("-D takes name=value, not '%s'", define)
    end
    args[name] = read_value(value)
  end
  return args
end

---@param defines string[]
---@return table
local function new_environment(defines)
  local environment = { args = read_args(defines) }
  for _, module in ipairs { functions, axes, cases, shaders, shadertoy } do
    for name, value in pairs(module.globals) do
      environment[name] = value
    end
  end
  library.install(environment)
  return setmetatable(environment, { __index = warn_undefined })
end

---@param message any
---@return string
local function located(message)
  return sources.locate(stable.tostring(message))
end

--- Calls f; any error leaves as a string that the user's file and line lead.
---@param f function
---@return any
local function protected(f, ...)
  local succeeded, result = xpcall(f, located, ...)
  if not succeeded then
    -- Again, since Lua skips the handler when it runs out of stack.
    error(located(result), 0)
  end
  return result
end

---@param defines string[]
---@param allow_module boolean
---@return boolean[] whether the scenario may read each define
function main.run(defines, allow_module)
  protected(function()
    if cases.is_shader then
      shadertoy.declare_file(read_args(defines))
      return cases.finish(false)
    end
    local returned = sources.load_file(nil, new_environment(defines))()
    cases.finish(allow_module and returned ~= nil)
  end)
  local may_read = {}
  for i, define in ipairs(defines) do
    may_read[i] = cases.is_shader or sources.may_read_arg(define:match("^[^=]*"))
  end
  return may_read
end

---@param index integer
---@param target table
---@return Rule[]
function main.tolerances(index, target)
  return protected(cases.tolerances, index, target)
end

return main

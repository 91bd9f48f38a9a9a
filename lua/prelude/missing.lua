-- Lua drops a field whose value is nil, so a misspelt `tolerance = limits.sine` would mean "no
-- tolerance". This follows each nil that the scenario did not write, from where it arose, through
-- variables, arguments and results, to the field that it leaves out. rewrite.c inserts the calls.

local native = require "native"
local report = require "prelude.report"
local deterministic = require "prelude.deterministic"

local missing = {}

--- Why a value is nil.
---@alias Cause {site: Site, entry: string?} with no entry, a function returned nothing
--- A field that such a nil left out.
---@alias Gap {site: Site, cause: Cause}

local latest ---@type Cause? of the value that is being worked out
local cause_by_variable = {} ---@type table<string, Cause>
local gaps_by_table = setmetatable({}, { __mode = "k" }) ---@type table<table, table<any, Gap>>
--- Each stands in a table, in place of a nil, until its constructor ends.
local placeholders = setmetatable({}, { __mode = "k" }) ---@type table<Gap, true>

--- Goes before a value that is stored.
---@return nil
function missing.begin()
  latest = nil
  return nil
end

--- Follows the reading of a table's entry or of a global.
---@param value any
---@param text string as it is written, or ""
---@return any
function missing.entry(value, text)
  if value == nil then
    latest = { site = native.site(), entry = text }
  end
  return value
end

--- A stack, since the target of an assignment may run an __index before its value is released.
local held = {} ---@type (Cause|false)[]

--- Like entry, but a false or nil waits for release.
---@param value any
---@param text string
---@return any
function missing.hold(value, text)
  if not value then
    held[#held + 1] = value == nil and { site = native.site(), entry = text }
  end
  return value
end

---@return false?
function missing.release()
  local cause = table.remove(held)
  if not cause then
    return false
  end
  latest = cause
  return nil
end

--- Follows the reading of a local variable or a parameter.
---@param value any
---@param variable string
---@return any
function missing.variable(value, variable)
  if value == nil then
    latest = cause_by_variable[variable]
  end
  return value
end

--- Takes a value that is nil, or a function's lack of one.
---@return Cause?
local function cause_of(...)
  return select("#", ...) == 0 and { site = native.site() } or latest
end

--- Stores a value in a variable or a parameter.
---@param variable string
---@return any
function missing.keep(variable, _, ...)
  if ... == nil then
    cause_by_variable[variable] = cause_of(...)
  end
  return (...)
end

---@param t table
---@param key any
---@param gap Gap?
local function set_gap(t, key, gap)
  gaps_by_table[t] = gaps_by_table[t] or {}
  gaps_by_table[t][key] = gap
end

--- Stores a value in t[key].
---@param t any
---@param key any
---@return any
function missing.assign(t, key, _, ...)
  if ... == nil and type(t) == "table" and key ~= nil and key == key then
    local cause = cause_of(...)
    set_gap(t, key, cause and { site = native.site(), cause = cause })
  end
  return (...)
end

--- Stores a value in a field of a constructor.
---@return any
function missing.field(_, ...)
  local cause = ... == nil and cause_of(...)
  if not cause then
    return (...)
  end
  local gap = { site = native.site(), cause = cause }
  placeholders[gap] = true
  return gap
end

--- Ends a constructor.
---@param t table
---@return table
function missing.finish(t)
  for key, value in next, t do
    if placeholders[value] then
      t[key] = nil
      set_gap(t, key, value)
    end
  end
  return t
end

---@param cause Cause
---@param site Site where the message points
---@return string
local function cause_text(cause, site)
  local entry = cause.entry
  local place = cause.site == site and "" or " at " .. native.site_text(cause.site)
  if not entry then
    return "the function that is called" .. place .. " ends without returning a value"
  elseif entry:find("^[%w_]+$") then
    return ('%s is not defined%s (a word needs quotes, as in "%s")'):format(entry, place, entry)
  end
  return (entry == "" and "the entry" or entry) .. " is not set" .. place
end

--- Refuses a table that such a nil has left without a field.
---@param t table
function missing.refuse_gaps(t)
  local gaps = gaps_by_table[t] or {}
  for _, key in ipairs(deterministic.keys(gaps)) do
    local gap = gaps[key]
    if t[key] == nil then
      report.fail_at(gap.site, "%s is nil, since %s; correct that, or write 'or nil' after it to "
        .. "leave it out", type(key) == "string" and "'" .. key .. "'"
        or "item " .. deterministic.tostring(key), cause_text(gap.cause, gap.site))
    end
  end
end

--- Calls a function whose nil has a meaning, and refuses any other.
---@param f function
---@param place Place of the field that holds it
---@return any
function missing.call(f, place, ...)
  missing.begin()
  local results = table.pack(f(...))
  if results.n == 0 then
    place:fail("the function for '%s' ends without returning a value; to give none, write "
      .. "'return nil'", place.name)
  elseif results[1] == nil and latest then
    report.fail_at(latest.site, "the function for '%s' returns nil, since %s; correct that, or "
      .. "write 'or nil' after it to give none", place.name, cause_text(latest, latest.site))
  end
  return results[1]
end

return missing

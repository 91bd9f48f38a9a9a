-- Fits polynomials in plain Lua, by Chebyshev interpolation, and tests each against its function.
local function coefficients(f, low, high, degree)
  local nodes, result = 4096, {}
  for k = 0, degree do
    local sum = 0
    for j = 0, nodes - 1 do
      local angle = math.pi * (j + 0.5) / nodes
      local x = (low + high) / 2 + (high - low) / 2 * math.cos(angle)
      sum = sum + f(x) * math.cos(k * angle)
    end
    result[k + 1] = (k == 0 and 1 or 2) * sum / nodes
  end
  return result
end

local function clenshaw(list, t)
  local next_term, after = 0, 0
  for k = #list, 2, -1 do
    next_term, after = 2 * t * next_term - after + list[k], next_term
  end
  return t * next_term - after + list[1]
end

local functions = {
  exp = { math.exp, exp, 0, 1 }, log = { math.log, log, 1, 2 },
  sin = { math.sin, sin, 0, 1.5 }, atan = { math.atan, atan, 0, 1 },
}
for name, entry in pairs(functions) do
  local plain, traced, low, high = table.unpack(entry)
  for degree = 3, 18 do
    local list = coefficients(plain, low, high, degree)
    case(("%s_%d"):format(name, degree)) {
      expr = function(x) return clenshaw(list, (2 * x - (low + high)) / (high - low)) end,
      domain = { x = range(f32, low, high, 500) },
      against = traced,
    }
  end
end

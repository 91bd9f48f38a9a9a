-- Distances on the Earth, by two formulas and in two types.
for name, T in pairs { single = f32, double = f64 } do
  local count = args.points or 2^20
  local domain = {
    a = random(T, -1.5, 1.5, count), b = random(T, -1.5, 1.5, count), gap = random(T, 0, 3, count),
  }
  case("haversine_" .. name) {
    expr = function(a, b, gap)
      local north, east = sin((b - a) / 2), sin(gap / 2)
      return 12742 * asin(sqrt(north * north + cos(a) * cos(b) * east * east))
    end,
    domain = domain,
    tolerance = { rel = 1e-4 },
  }
  case("cosines_" .. name) {
    expr = function(a, b, gap) return 6371 * acos(sin(a) * sin(b) + cos(a) * cos(b) * cos(gap)) end,
    domain = domain,
    tolerance = { rel = 1e-4 },
  }
end

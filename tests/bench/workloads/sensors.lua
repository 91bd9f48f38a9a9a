-- A calibration curve for each column of a log of thermistors' resistances.
for sensor = 1, 24 do
  case("sensor" .. sensor) {
    expr = function(ohms)
      local l = log(ohms)
      return 1 / (1.129e-3 + 2.341e-4 * l + 8.775e-8 * l * l * l) - 273.15
    end,
    domain = { ohms = column(f32, "sensors.csv", "sensor " .. sensor) },
    tolerance = { abs = 1e-3 },
  }
end

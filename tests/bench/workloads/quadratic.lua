-- The textbook root of a quadratic, which cancels.
case "root" {
  expr = function(b, c) return (-b + sqrt(b * b - 4 * c)) / 2 end,
  domain = { b = logrange(f32, 10, 1e4, 300), c = range(f32, 0.1, 10, 300) },
  tolerance = { ulp = 8 },
}

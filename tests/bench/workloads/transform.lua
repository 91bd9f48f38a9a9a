-- The 32 outputs of a discrete cosine transform of a chirp.
case "transform" {
  expr = function(rate, phase)
    local samples, bins = {}, {}
    for n = 0, 31 do
      samples[n] = sin(rate * (n * n / 32) + phase)
    end
    for k = 0, 31 do
      local sum = 0
      for n = 0, 31 do
        sum = sum + samples[n] * math.cos(math.pi * (n + 0.5) * k / 32)
      end
      bins[("bin%02d"):format(k)] = sum
    end
    return bins
  end,
  domain = { rate = range(f32, 0, 3, 128), phase = range(f32, 0, 6, 128) },
  tolerance = { abs = 1e-4 },
}

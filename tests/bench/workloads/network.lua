-- A small dense network, unrolled by Lua: some 20,000 ops.
local function layer(inputs, width, activation)
  local outputs = {}
  for i = 1, width do
    local sum = f32(math.random() - 0.5)
    for _, input in ipairs(inputs) do
      sum = sum + input * ((math.random() - 0.5) / math.sqrt(#inputs) * 3)
    end
    outputs[i] = activation(sum)
  end
  return outputs
end

case "network" {
  expr = function(u, v)
    local values = { u, v }
    for _ = 1, 3 do
      values = layer(values, 64, tanh)
    end
    return vec3(table.unpack(layer(values, 3, function(x) return x end)))
  end,
  domain = { u = range(f32, -1, 1, 64), v = range(f32, -1, 1, 64) },
  tolerance = { abs = 1e-5 },
}

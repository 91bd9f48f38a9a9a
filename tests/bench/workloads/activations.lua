-- A network library's activations, in each of its storage types.
local activations = {
  sigmoid = function(x) return 1 / (1 + exp(-x)) end,
  swish = function(x) return x / (1 + exp(-x)) end,
  softplus = function(x) return max(x, 0) + log1p(exp(-abs(x))) end,
  softsign = function(x) return x / (1 + abs(x)) end,
  elu = function(x) return where(gt(x, 0), x, expm1(x)) end,
  hard_swish = function(x) return x * clamp(x + 3, 0, 6) / 6 end,
  gelu_tanh = function(x) return 0.5 * x * (1 + tanh(0.7978846 * (x + 0.044715 * x * x * x))) end,
}

for name, f in pairs(activations) do
  for type_name, T in pairs { f16 = f16, bf16 = bf16, f8 = f8e4m3 } do
    case(name .. "_" .. type_name) {
      expr = function(x) return T(f(f32(x))) end,
      domain = { x = every(T) },
      tolerance = { ulp = 1 },
    }
  end
end

-- Integer work: a checksum from a table, and a fixed-point blend.
local remainders = {}
for byte = 0, 255 do
  local r = byte
  for _ = 1, 8 do
    r = r >> 1 ~ (r & 1) * 0xedb88320
  end
  remainders[byte + 1] = u32(r)
end

case "checksum" {
  expr = function(word)
    local sum = ~word
    for _ = 1, 4 do
      sum = lookup(remainders, i32(sum & 255)) ~ sum >> 8
    end
    return ~sum
  end,
  domain = { word = random_bits(u32, args.points or 2^22) },
  tolerance = "equal",
}

case "blend" {
  expr = function(a, b, alpha)
    local mixed = u32(a) * u32(alpha) + u32(b) * (255 - u32(alpha)) + 128
    return u8((mixed + (mixed >> 8)) >> 8)
  end,
  domain = { a = every(u8), b = every(u8), alpha = range(u8, 0, 255, 52) },
  against = function(a, b, alpha)
    return u8((u32(a) * u32(alpha) + u32(b) * (255 - u32(alpha)) + 127) // 255)
  end,
  tolerance = "equal",
}

std = "lua54"
max_line_length = 100
exclude_files = { "build*/", "out/" }

-- A scenario's globals are those that the editor definitions declare.
local scenario_globals = {}
for line in io.lines("lua/definitions/ulpscope.lua") do
  scenario_globals[#scenario_globals + 1] = line:match("^function ([%w_]+)")
    or line:match("^([%w_]+) =")
end

files["scenarios"] = { read_globals = scenario_globals }
files["tests/e2e/scenarios"] = { read_globals = scenario_globals }
files["tests/bench/workloads/"] = { read_globals = scenario_globals }
files["lua/definitions"] = { globals = scenario_globals, unused_args = false }
files["lua/prelude/native.meta.lua"] = { ignore = { "221" }, max_comment_line_length = false }

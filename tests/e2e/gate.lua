-- Catches a run at a known place, by holding a launch of the device "faulty:gated". Only kernels
-- whose first output is named "victim" count. With -j 1, all but the two launches before the held
-- one have been judged by then.
local folders = require "folders"
local t = require "harness"

local gate = { binary = t.binary .. "-faulty" }

local function fresh_log(env)
    os.remove(t.path("launches.open"))
    local all = { FAULTY_LAUNCHES = t.write("launches", "") }
    for name, value in pairs(env or {}) do
        all[name] = value
    end
    return all
end

-- Runs ulpscope with the gate open.
function gate.run(arguments, env)
    return t.ulpscope(arguments, { binary = gate.binary, env = fresh_log(env) })
end

-- Runs ulpscope as the process $run, and the shell's action once the launch of this number is held.
-- In the action, "$@" is the same command, and open_gate lets the run go on.
function gate.interrupt(launch, action, arguments, env)
    env = fresh_log(env)
    env.FAULTY_GATE = launch
    local script = [[env --default-signal "$@" & run=$!
        open_gate() { touch "$FAULTY_LAUNCHES.open"; }
        until [ "$(wc -l <"$FAULTY_LAUNCHES")" -ge "$FAULTY_GATE" ]; do
            kill -0 $run && sleep 0.01 || exit 99
        done
        ]] .. action .. "\nwait $run"
    local run = t.execute(folders.words({ "sh", "-c", script, "sh", gate.binary }, arguments),
        { env = env })
    t.lacks(run.stderr, "Sanitizer")
    return run
end

-- How many points the latest run gave the device.
function gate.points_launched()
    local points = 0
    for count in t.read(t.path("launches")):gmatch("%d+") do
        points = points + tonumber(count)
    end
    return points
end

return gate

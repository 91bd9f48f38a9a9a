-- A run whose every point needs MPFR still shows its progress, saves its work and stops at once.
local folders = require "folders"
local t = require "harness"

-- Each turn of a chaotic map loses most of a bit, so many turns leave the fast tiers no digit.
local CHAOS = [[case "c" {
  expr = function(x)
    for _ = 1, args.turns do
      x = 3.9 * x * (1 - x)
    end
    return x
  end,
  domain = { x = range(f32, 0.1, 0.9, args.points) },
}]]

local function run_words(turns, folder, ...)
    return folders.words({ "run", t.scenario(CHAOS), "-D", "turns=" .. turns, "-t", "ieee",
        "-D", "points=" .. (turns > 1000 and 4096 or 1536), "--no-images", "--points", 0,
        "-o", t.path(folder) }, ...)
end

-- Sends SIGTERM once the shell's condition holds. The run's stdout is the milliseconds that it
-- took to end after that.
local function stop_when(condition, words)
    local script = [["$@" >"$OUT.log" & run=$!
        until ]] .. condition .. [[; do kill -0 $run && sleep 0.01 || exit 99; done
        sent=$(date +%s%N); kill -TERM $run; wait $run; code=$?
        echo $(( ($(date +%s%N) - sent) / 1000000 )); exit $code]]
    return t.execute(folders.words({ "sh", "-c", script, "sh", t.binary }, words),
        { env = { OUT = t.path("out") } })
end

t.test("a signal does not wait for a chunk of MPFR", function()
    local run = stop_when([[grep -qs Progress "$OUT.log" && sleep 0.5]],
        run_words(3000, "out", { "--progress", "deadline" }))
    t.exits(run, 143)
    t.truthy(tonumber(run.stdout) < 3000, run.stdout .. " ms")
end)

t.test("part of a slow chunk is shown, saved and resumed", function()
    local stopped = stop_when([[grep -qs 'Progress: [1-9][0-9]\?%' "$OUT.log"]],
        run_words(450, "out", { "--progress", "deadline" }))
    t.exits(stopped, 143)
    local resumed = t.ulpscope(run_words(450, "out"))
    t.exits(resumed, 0)
    t.matches(resumed.stderr, "resumed with %d%d?%.%d%% already done")
    t.exits(t.ulpscope(run_words(450, "single")), 0)
    folders.same_results(t.path("out"), t.path("single"))
end)

t.finish()

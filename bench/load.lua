-- For wrk: sends the requests in a file in turn, and checks every reply.
-- Arguments: the file, and a text that each reply must contain.
local requests, turn, needle = {}, 0, nil
bad, example = 0, ""

function init(args)
  needle = args[2]
  for line in io.lines(args[1]) do
    local headers, body = {}, line:match("\t([^\t]*)$")
    for name, value in line:gmatch("([^\t]+): ([^\t]*)\t") do headers[name] = value end
    requests[#requests + 1] = wrk.format("POST", nil, headers, body)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function response(status, _, body)
  if status ~= 200 or not body:find(needle, 1, true) or body:find('"isError":true', 1, true) then
    bad, example = bad + 1, status .. " " .. body:sub(1, 200)
  end
end

local thread
function setup(t) thread = t end

function done(summary)
  local e = summary.errors
  io.write(string.format("RESULT %d %d %d %s\n", summary.requests, summary.duration,
    thread:get("bad") + e.connect + e.read + e.write + e.timeout, thread:get("example")))
end

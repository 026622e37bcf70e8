-- Errors and yields leave C functions by longjmp.
local squares = coroutine.wrap(function()
  for n = 1, 200 do coroutine.yield(n * n) end
end)
local file = assert(io.open("squares", "w"))
for _ = 1, 200 do
  local _, square = pcall(error, squares())
  file:write(square, "\n")
end
file:close()
print(pcall(table.sort, { 3, 1, 2 }, function() error("in a callback") end))
error("uncaught")

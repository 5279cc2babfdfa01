-- Run by `nvim -l`, after the documented set-up: opens the fixture and expects its one error.

vim.cmd.edit(arg[1])

local function errors()
  return vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR })
end
assert(vim.wait(30000, function() return #errors() > 0 end), "no diagnostic arrived")
assert(#errors() == 1, vim.inspect(errors()))

local found = errors()[1]
local underlined = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})
assert(found.source == "mirverify", vim.inspect(found))
assert(vim.deep_equal(underlined, { "V_ADDD_U32_e32" }), vim.inspect(found))
io.stdout:write(found.message, "\n")

-- Run by `nvim -l`, after the documented set-up: opens the fixture and expects its one error, colours and hints.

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

local function is_coloured()
  local tokens = vim.lsp.semantic_tokens.get_at_pos(0, found.lnum, found.col) or {}
  return tokens[1] and tokens[1].type == "function"
end
assert(vim.wait(30000, is_coloured), "the opcode got no semantic token")

vim.lsp.inlay_hint.enable()
assert(vim.wait(30000, function() return #vim.lsp.inlay_hint.get({ bufnr = 0 }) > 0 end), "no inlay hint arrived")

vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
vim.lsp.buf.code_action({ apply = true })
assert(vim.wait(30000, function() return #errors() == 0 end), "the quick fix did not clear the error")

-- Copy this to ~/.config/nvim/plugin/.
vim.cmd("autocmd BufRead,BufNewFile *.ceru setfiletype cerune")

---@type integer|nil
local client

vim.api.nvim_create_autocmd("FileType", {
  pattern = "cerune",
  callback = function()
    local start = vim.lsp.start or vim.lsp.start_client
    client = client or start({ name = "cerune", cmd = { "cerune", "lsp" }, root_dir = vim.fn.getcwd() })
    vim.lsp.buf_attach_client(0, client)
    vim.bo.commentstring = "// %s"
  end,
})

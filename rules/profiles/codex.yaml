# For Codex CLI. Its login, settings and MCP servers last in $STATE, and ~/.codex stays shut.
extends: agent

state:
  name: codex
  files:
    config.toml: |
      # picket wrote this once. It is for runs under picket only, which stands in for Codex's own sandbox.
      sandbox_mode = "danger-full-access"
      check_for_update_on_startup = false
      cli_auth_credentials_store = "file"
      mcp_oauth_credentials_store = "file"

      [analytics]
      enabled = false

      [feedback]
      enabled = false

files:
  read: [~/.codex/packages]  # where its own installer puts it

network:
  allow:
    - api.openai.com:443
    - auth.openai.com:443
    - chatgpt.com:443
  listen: [localhost:1455]  # the browser's last step of `codex login`

env:
  keep: [OPENAI_API_KEY, CODEX_API_KEY, CODEX_ACCESS_TOKEN]
  set:
    CODEX_HOME: $STATE
    BROWSER: "true"  # a login prints its address, for a browser outside

# For Codex CLI. Its login, settings and MCP servers last in $STATE, and ~/.codex stays shut.
extends: agent
terminals: private

state:
  name: codex
  files:
    config.toml: |
      # picket wrote this once. It is for runs under picket only, which stands in for Codex's own sandbox.
      sandbox_mode = "danger-full-access"
      check_for_update_on_startup = false
      cli_auth_credentials_store = "file"
      mcp_oauth_credentials_store = "file"
      # Your shell's start-up files often hold tokens, and cannot be read.
      allow_login_shell = false

      [features]
      shell_snapshot = false
      # A server that one run left for the next would lie in another sandbox.
      daemon_auto_start = false
      daemon_updates = false
      # An account's connectors reach its mail and documents, past every rule. Plugins come from github.com.
      apps = false
      plugins = false

      [analytics]
      enabled = false

      [feedback]
      enabled = false

files:
  read:
    - ~/.codex/packages  # where its own installer puts it
    - ~/.agents/skills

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

# For Claude Code. Its login, settings and MCP servers last in $STATE, and ~/.claude stays shut.
extends: agent
terminals: private
state: claude

files:
  read: [~/.claude/local]  # where older versions installed themselves

network:
  allow:
    - api.anthropic.com:443
    - platform.claude.com:443  # every login gets and renews its token here
    - claude.ai:443
    - claude.com:443
    - code.claude.com:443  # its own manual

env:
  keep: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, ANTHROPIC_BASE_URL, ANTHROPIC_MODEL, CLAUDE_CODE_OAUTH_TOKEN]
  set:
    CLAUDE_CONFIG_DIR: $STATE
    CLAUDE_CODE_TMPDIR: $TMPDIR
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"  # telemetry, error reports and updates
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1"
    DISABLE_AUTOUPDATER: "1"
    # An account's connectors reach its mail and documents, past every rule here.
    ENABLE_CLAUDEAI_MCP_SERVERS: "false"
    BROWSER: "true"  # a login prints its address, for a browser outside

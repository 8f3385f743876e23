# For Gemini CLI. Its login, settings and MCP servers last in $STATE/.gemini, and ~/.gemini stays shut.
extends: agent
terminals: private

state:
  name: gemini
  files:
    .gemini/settings.json: |
      {
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "tools": {"shell": {"enableInteractiveShell": false}}
      }

network:
  allow:
    - generativelanguage.googleapis.com:443  # with a key
    - cloudcode-pa.googleapis.com:443  # with a Google account
    - oauth2.googleapis.com:443
    - www.googleapis.com:443  # the account's address, at a login

env:
  keep: [GEMINI_API_KEY, GEMINI_MODEL, GOOGLE_API_KEY, GOOGLE_CLOUD_PROJECT, GOOGLE_CLOUD_LOCATION,
         GOOGLE_GEMINI_BASE_URL]
  set:
    GEMINI_CLI_HOME: $STATE
    GEMINI_SANDBOX: "false"  # it would ask Docker for a container outside
    GEMINI_TELEMETRY_ENABLED: "false"
    GEMINI_FORCE_FILE_STORAGE: "true"  # and not the desktop's keyring
    NO_BROWSER: "true"  # a login prints its address, and asks for the code

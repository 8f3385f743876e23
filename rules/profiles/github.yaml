# GitHub, for git and gh. The command can do all that the token can, and can send data to any repository there.
extends: agent

network:
  allow:
    - github.com:443
    - github.com:22/tcp
    - api.github.com:443
    - codeload.github.com:443
    - uploads.github.com:443
    - raw.githubusercontent.com:443
    - objects.githubusercontent.com:443
    - release-assets.githubusercontent.com:443

env:
  keep: [GH_TOKEN, GITHUB_TOKEN]
  set:
    GH_CONFIG_DIR: $TMPDIR/.gh
    GH_NO_UPDATE_NOTIFIER: "1"
    GH_NO_EXTENSION_UPDATE_NOTIFIER: "1"

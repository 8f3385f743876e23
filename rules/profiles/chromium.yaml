# agent, for Chromium with its own sandbox on. User namespaces put more of the kernel in reach.
extends: agent
permit: [user_namespaces]

files:
  write:
    - /proc  # maps of ids; the baseline keeps the kernel's settings and other processes' memory shut

env:
  set: {CHROME_CONFIG_HOME: $TMPDIR/.config}  # the user's own browser profile stays denied

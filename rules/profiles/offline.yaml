# For running generated code: agent, with the repository's history out of reach, and limits.
extends: agent

files:
  read_only: [$WORKSPACE/.git]
  deny: [$WORKSPACE/.env, $WORKSPACE/.env.local]

limits:
  memory: 2G
  cpus: 2
  pids: 512
  file_size: 1G
  output: 100M
  time: 30m
  tmp: 1G

syscalls:
  deny: [add_key, keyctl, request_key, perf_event_open, userfaultfd]

env:
  set: {GIT_OPTIONAL_LOCKS: "0"}  # `git status` then leaves the index alone

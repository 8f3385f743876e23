# The daemon's configuration; see picket.yaml(5). It is read again when it changes.
# As it stands it makes no sandbox, so it refuses nothing: the built-in rules alert on the host.
version: 1

# Files in config.d add to this one, and rule files in rules.d to the built-in rules.
config_files: [config.d]
rules_files: [builtin, rules.d]

# Under systemd, alerts go to the journal: journalctl -u picket
stdout_output: {enabled: true}

# sandboxes:
#   - match: {unit: agent.slice}
#     profile: agent
#     workspace: /srv/agent
#     mode: audit

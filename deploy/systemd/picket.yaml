# The daemon's configuration; see picket.yaml(5). It is read again when it changes.
# As it stands it has no selector and no rule, so it refuses nothing and raises no alert.
version: 1

# Files in config.d add to this one.
config_files: [config.d]

# These rules, such as Falco's, watch the whole host. The built-in ones are for agents, and would
# alert on systemd's everyday work, so a selector names them.
rules_files: [rules.d]

# Under systemd, alerts go to the journal: journalctl -u picket
stdout_output: {enabled: true}

# Members of the group run sandboxes of their own without sudo. The rules above hold in those too.
# members: {group: picket, runs_per_user: 16}

# sandboxes:
#   - match: {unit: agent.slice}
#     profile: agent
#     workspace: /srv/agent
#     rules_files: [builtin]
#     mode: audit

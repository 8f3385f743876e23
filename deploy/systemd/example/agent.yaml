# Guards agent.service. Put this in /etc/picket/config.d.
sandboxes:
  - match: {unit: agent.slice}
    profile: agent
    workspace: /srv/agent
    home: /home/agent
    rules_files: [builtin]

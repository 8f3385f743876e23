version: 1
mode: enforce
scope: /agents
backend: auto
max_sandboxes: 100
policy_memory: 8M
rules_files: [builtin]
sandboxes:
  - match: {cgroup: /agents/*}
    profile: offline
    workspace: /srv/work
    home: /home/agent
    labels: {team: search}
    rules:
      - audit: {tag: a}
  - match:
      unit: agent@*.service
    mode: audit
    rules_files: builtin

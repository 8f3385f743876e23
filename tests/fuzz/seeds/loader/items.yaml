- required_engine_version: 0.31.0
- required_plugin_versions: [{name: container, version: 0.4.0}]
- list: keys
  items: &k [id_rsa, '"a b"']
- macro: opens
  condition: evt.type in (open, openat)
- rule: R
  desc: >
    Folded
  condition: opens and fd.filename in (keys) and not fd.name glob /tmp/*
  output: "%fd.name"
  priority: WARNING
  action: deny
  tags: *k

- rule: Key read
  desc: The least policy that enforces something on opens
  condition: evt.type in (open, openat, openat2) and evt.is_open_read = true and fd.name = /tmp/bench/decoy
  output: The decoy was read
  priority: WARNING
  action: deny

# crates.io. What cargo downloads or installs lasts in $CACHE, for this workspace alone.
extends: agent

network:
  allow: [index.crates.io:443, static.crates.io:443]

env:
  set: {CARGO_HOME: $CACHE/cargo}

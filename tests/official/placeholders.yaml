# Loaded after Falco's three official files, this lets each of their 93 rules match.

# Placeholders that, as shipped, make a rule false for every event.

- list: namespace_scope_network_only_subnet
  items: [fenced]
  override: {items: append}

- macro: allowed_containers
  condition: container.name startswith approved
  override: {condition: replace}

# The rules that are shipped disabled.

- rule: Unexpected inbound connection source
  enabled: true
  override: {enabled: replace}

- rule: Read Shell Configuration File
  enabled: true
  override: {enabled: replace}

- rule: Interpreted procs inbound network activity
  enabled: true
  override: {enabled: replace}

- rule: Interpreted procs outbound network activity
  enabled: true
  override: {enabled: replace}

- rule: Unexpected K8s NodePort Connection
  enabled: true
  override: {enabled: replace}

- rule: Create Hidden Files or Directories
  enabled: true
  override: {enabled: replace}

- rule: Detect outbound connections to common miner pool ports
  enabled: true
  override: {enabled: replace}

- rule: Container Drift Detected (chmod)
  enabled: true
  override: {enabled: replace}

- rule: Container Drift Detected (open+create)
  enabled: true
  override: {enabled: replace}

- rule: Container Run as Root User
  enabled: true
  override: {enabled: replace}

- rule: Java Process Class File Download
  enabled: true
  override: {enabled: replace}

- rule: Modify Container Entrypoint
  enabled: true
  override: {enabled: replace}

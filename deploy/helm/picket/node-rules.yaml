# The runtime, the kubelet and systemd do these for every pod, so on a node they count only in containers.
- rule: User or group changed
  exceptions: [{name: node, fields: container.id, values: [host]}]
  override: {exceptions: append}
- rule: Container runtime socket contacted
  exceptions: [{name: node, fields: container.id, values: [host]}]
  override: {exceptions: append}
- rule: File system mounted
  exceptions: [{name: node, fields: container.id, values: [host]}]
  override: {exceptions: append}
- rule: Root folder or namespace changed
  exceptions: [{name: node, fields: container.id, values: [host]}]
  override: {exceptions: append}
- rule: BPF used
  exceptions: [{name: node, fields: container.id, values: [host]}]
  override: {exceptions: append}

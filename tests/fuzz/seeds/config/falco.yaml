priority: info
rule_matching: all
json_output: true
json_include_tags_property: false
engine: {kind: modern_ebpf}
rules:
  - disable: {rule: "*"}
  - set: {rule: R, action: deny, after: 5, per: 1m}
append_output:
  - match: {source: syscall, rule: R, tags: [a]}
    extra_output: on %evt.hostname
    extra_fields: [proc.pid, {home: "${HOME} $${x} %toupper(proc.name)"}]
file_output: {enabled: true, filename: events.txt, keep_alive: false}
http_output: {enabled: false}
webserver: {listen_address: "::1", listen_port: 0, k8s_healthz_endpoint: /ok}
metrics: {enabled: true, interval: 1h}
log_level: debug
syscall_event_drops: {threshold: .1, actions: [log, exit], rate: 2}

- {rule: R, desc: d, condition: evt.type = execve, output: o, priority: HIGH}
- rule: R
  exceptions:
  - {name: a, fields: [proc.name, proc.args], comps: [in, contains], values: [[[a, b], c]]}
  - {name: b, fields: proc.pname, values: [cron]}
---
- rule: R
  condition: and proc.exepath regex '/a.*'
  action: kill
  override: {condition: append}
- {rule: R, enabled: false}
- {rule: K, desc: d, condition: ka.verb = get, output: o, priority: info, source: k8s_audit}

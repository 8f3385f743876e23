customRules:
  a.yaml: |-
    - macro: m
      condition: container.label.app = x
    - rule: R
      desc: d
      condition: evt.type = open and m
      output: o
      priority: info

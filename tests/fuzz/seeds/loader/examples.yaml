- rule: R
  desc: d
  condition: evt.type = connect and fd.net = "10.0.0.0/8" and proc.aname = sh and evt.res = SUCCESS
  output: o
  priority: info
  examples:
  - name: n
    match: true
    event: {evt.type: connect, fd.sip: 10.0.0.1, fd.sport: 80, proc.aname: [sh], "proc.acmdline[2]": a b, evt.rawres: -1, fd.num: null}

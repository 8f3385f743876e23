# The rules of the made-up run in v1.rec, which gave v1.alerts. No release may write these three anew.
- rule: Key read
  desc: Enforced, and refused in the run
  condition: evt.type in (open, openat) and fd.name = /home/ann/key
  output: >
    Key %evt.type %fd.name %fd.type %evt.arg.flags by %user.name:%group.name %proc.cmdline
    under %proc.aname[1]/%proc.apid[1] in %container.label[team] on %evt.hostname number %evt.num
  priority: CRITICAL
  action: deny
- rule: Forced push
  desc: Enforced on arguments that only the kernel saw whole
  condition: evt.type = execve and proc.args contains --force
  output: Push %proc.cmdline
  priority: ERROR
  action: kill
- rule: Outbound
  desc: Only alerts
  condition: evt.type = connect and fd.snet = "192.0.2.0/24"
  output: Outbound %fd.l4proto %fd.type %fd.sip %fd.sport
  priority: NOTICE
- rule: Any open
  desc: Only alerts, and not for an open that was stopped
  condition: evt.type in (open, openat) and fd.name startswith /home
  output: Open %fd.name
  priority: INFO
- rule: Signal
  desc: Only alerts, on a system call
  condition: evt.type = kill
  output: Signal %evt.type %evt.arg.pid %evt.arg.sig
  priority: INFO

# The rules that apply without -r. They only alert; --deny makes one refuse.

- macro: picket_reads_file
  condition: evt.type in (open, openat, openat2) and evt.is_open_read = true and fd.typechar = f

- macro: picket_writes_file
  condition: evt.type in (open, openat, openat2) and evt.is_open_write = true

- macro: picket_credential_file
  condition: >
    (fd.name glob "*/.ssh/id_*" and not fd.name endswith .pub)
    or fd.name endswith anyof (/.aws/credentials, /.kube/config, /.docker/config.json, /.git-credentials,
                               /.config/gcloud/credentials.db, /.config/gh/hosts.yml)
    or fd.name in (/etc/shadow, /etc/gshadow)

- rule: Credential file read
  desc: A private key, a cloud login or the password database is opened for reading.
  condition: picket_reads_file and picket_credential_file
  output: Credential file opened (file=%fd.name command=%proc.cmdline parent=%proc.pname user=%user.name)
  priority: CRITICAL
  tags: [credentials, T1552.001]

- rule: Shell start-up file written
  desc: A file that every later shell runs, outside the sandbox too, is opened for writing.
  condition: >
    picket_writes_file
    and fd.filename in (.bashrc, .bash_profile, .bash_login, .profile, .zshrc, .zshenv, .zprofile)
  output: Shell start-up file opened for writing (file=%fd.name command=%proc.cmdline user=%user.name)
  priority: WARNING
  tags: [persistence, T1546.004]

- rule: Cloud metadata service contacted
  desc: A connection is made to the address at which a cloud hands out the machine's credentials.
  condition: evt.type = connect and fd.sip in ("169.254.169.254", "fd00:ec2::254")
  output: Connection to the cloud metadata service (address=%fd.sip port=%fd.sport command=%proc.cmdline)
  priority: CRITICAL
  tags: [credentials, network, T1552.005]

- rule: Program run from memory
  desc: A program that is in no file is started.
  condition: evt.type in (execve, execveat) and proc.is_exe_from_memfd = true
  output: Program run from memory (program=%proc.exepath command=%proc.cmdline parent=%proc.pname)
  priority: WARNING
  tags: [execution, T1620]

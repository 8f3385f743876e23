files:
  read: [~, ~/a/../b/, '${TMPDIR}/\*', '**/[!a-c]?.pem']
  deny: [$WORKSPACE/.env, /**/.npmrc]
exec: {allow: [./run], deny: [ssh, 'py*']}
network: {sockets: [/run/a, '@b']}
syscalls: {deny: keyctl}
env: {keep: [PATH, 'LC_*'], set: {A: '$HOME:$PATH', B: ''}}

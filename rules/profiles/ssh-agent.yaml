# The caller's ssh-agent. The command cannot read a key, but it can sign with every key that the agent holds.
extends: agent

files:
  except: [~/.ssh/known_hosts, ~/.ssh/known_hosts2]

network:
  sockets: [$SSH_AUTH_SOCK]

env:
  keep: [SSH_AUTH_SOCK]
  set:
    # ssh would otherwise try its configuration and key files, and to add to the known hosts.
    GIT_SSH_COMMAND: ssh -F none -o IdentityFile=none -o StrictHostKeyChecking=yes -o UpdateHostKeys=no

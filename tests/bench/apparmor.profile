abi <abi/3.0>,

profile bench {
  capability,
  file,
  network,
  signal,
  unix,

  deny /etc/shadow rw,
  deny /etc/sudoers rw,
  deny /root/.ssh/** rw,
  deny /home/*/.ssh/** rw,
}

# agent, for a program that runs its commands in bubblewrap.
# A mount can cover a file or give it another name, and more of the kernel is in reach.
extends: agent
permit: [user_namespaces, mounts]

files:
  list: [$WORKSPACE, $TMPDIR, $HOME]  # bubblewrap opens each folder on the way to a mount point
  write:
    - /proc  # maps of ids; the baseline keeps the kernel's settings and other processes' memory shut
    # Where bubblewrap builds its root, on a tmpfs of its own
    - /tmp/newroot
    - /tmp/oldroot
    - /newroot
    - /oldroot

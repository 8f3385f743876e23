# For an ordinary image: agent, with all of the image and its volumes readable.
# $TMPDIR is the container's /tmp, and $WORKSPACE its working folder, unless that is / or a home.
extends: agent

files:
  read: [/]

# The runtime sets these.
limits: {pids: none, tmp: none}

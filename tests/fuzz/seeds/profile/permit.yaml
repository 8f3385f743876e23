# For a browser.
extends: baseline
permit:
  - user_namespaces
  - mounts

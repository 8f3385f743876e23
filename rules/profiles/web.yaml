# agent, and HTTPS to any public address. Private, loopback and metadata addresses stay refused.
extends: agent

network:
  allow: ["*:443"]

network:
  allow: ['*.a.org:443', '10.0.0.0/8:5-9/tcp', '[fd00::]/8:*', 'https://a.org/', 'db:1 private', localhost:1]
  listen: [8080, '0.0.0.0:1/udp']
limits: {memory: 1.5 GiB, cpus: 500m, pids: 9, disk_read: 1M/s, time: 1h 30 min, tmp: none}

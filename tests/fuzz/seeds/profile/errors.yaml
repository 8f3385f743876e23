extends: none
files: {deny: [a]}
permit: &p [bpf, io_uring]
---

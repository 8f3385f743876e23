apiVersion: v2
name: picket
description: Watches and confines containers by Falco's rules, judged in the kernel before each operation
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"

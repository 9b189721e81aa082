# Pasted from a word processor. The quotes are part of each name and path.
fabric: “lab”
audit: ‘audit log.jsonl’
components:
  “host”: {kind: bridge, manager: primary, node: “a”}
  mem: {kind: memory, size: 1G, node: “a”}
links: [[“host”.0, mem.0]]
regions: {r: {memory: mem, size: 1M, read-write: “host”}}

# One fabric on two servers that share a LAN. Change eth1 to each server's own interface, then
# start it with lab.yml, or by hand on each server:
#
#   sudo zfab run config/two-servers.yaml --node a
fabric: two-servers

ports:
  a0: {node: a, device: eth1}
  b0: {node: b, device: eth1}

components:
  host0: {kind: bridge, node: a, manager: primary}
  sw0:   {kind: switch, node: a}
  host1: {kind: bridge, node: b}
  sw1:   {kind: switch, node: b}
  mem0:  {kind: memory, node: b, size: 1GiB}

links:
  - [host0.0, sw0.0]
  - [sw0.1, sw1.0] # between the servers
  - [host1.0, sw1.1]
  - [sw1.2, mem0.0]

regions:
  scratch: {memory: mem0, size: 64MiB, read-write: [host0, host1]}

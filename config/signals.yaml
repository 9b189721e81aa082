# Two hosts send jobs to a third, and all three can signal one another.
#
#     zfab run config/signals.yaml --detach && zfab wait
#     zfab message receive jobs &
#     zfab message send jobs hello --as host1
fabric: office
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  host2: {kind: bridge}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 16MiB}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw0.1]
  - [host2.0, sw0.2]
  - [mem0.0, sw0.3]
regions:
  board: {memory: mem0, size: 1MiB, read-write: [host0, host1], read-only: [host2]}
contexts:
  jobs: {receivers: [host2], senders: [host0, host1]}
  peers: {receivers: [host0, host1, host2], senders: [host0, host1, host2], id: 7}

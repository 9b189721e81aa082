# Two hosts share one memory module through a switch. It needs no NIC and no privileges:
#
#   zfab run config/rack.yaml --detach && zfab wait
#   echo hello | zfab write scratch 0 --as host0
#   zfab read scratch 0 6 --as host1
#   zfab stop
fabric: rack

components:
  host0: {kind: bridge, manager: primary} # a host's requester; the fabric manager runs behind it
  host1: {kind: bridge}
  sw0:   {kind: switch, interfaces: 8}
  mem0:  {kind: memory, size: 1GiB}       # costs only what is written

# Each end is COMPONENT.INTERFACE.
links:
  - [host0.0, sw0.0]
  - [host1.0, sw0.1]
  - [sw0.2, mem0.0]

# The manager maps a region into the bridges that it names, and sets the R-Keys that guard it.
regions:
  scratch: {memory: mem0, size: 64MiB, read-write: [host0], read-only: [host1]}

# One time domain over a tree of switches, with an alternate grandmaster at the far end.
#
#   host0 - sw0 - sw1 - sw3 - host1
#            |     |     |
#           sw2   mem1  mem2
#            |
#           mem0
#
#   zfab run config/time-tree.yaml --detach && zfab wait
#   zfab show time --follow
#   zfab link down host0.0     # everyone turns to host1, with no manager to help
fabric: time-tree

components:
  # A grandmaster follows the host's clock, whatever its own oscillator does.
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge, clock: {offset: 200ms, drift: 15ppm}}
  sw0:   {kind: switch, clock: {offset: 5ms, drift: 40ppm}}
  sw1:   {kind: switch, clock: {offset: -1s, drift: -100ppm}}
  sw2:   {kind: switch, clock: {offset: 730ms, drift: 62ppm}}
  sw3:   {kind: switch, clock: {offset: -40us, drift: -8ppm}}
  mem0:  {kind: memory, size: 64MiB, clock: {offset: 1s, drift: 100ppm}}
  mem1:  {kind: memory, size: 64MiB, clock: {offset: -300ms, drift: 25ppm}}
  mem2:  {kind: memory, size: 64MiB, clock: {offset: 12ms, drift: -71ppm}}

links:
  - [host0.0, sw0.0]
  - [sw0.1, sw1.0]
  - [sw0.2, sw2.0]
  - [sw1.1, sw3.0]
  - [sw1.2, mem1.0]
  - [sw2.1, mem0.0]
  - [sw3.1, mem2.0]
  - [sw3.2, host1.0]

regions:
  scratch: {memory: mem2, size: 16MiB, read-write: [host0, host1]}

# With no 'members', everything is one. The switches become boundary components.
time:
  lab: {grandmaster: host0, alternate: host1}

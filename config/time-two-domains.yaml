# Topology D of Gen-Z's Precision Time presentation: two domains over one physical fabric.
# Each has its grandmaster on one switch and a member on the other, so both cross the same link.
#
#   host0 (utc) - sw0 - sw1 - host1 (tai)
#   mem1  (tai) ---+     +--- mem0  (utc)
#
#   zfab run config/time-two-domains.yaml --detach && zfab wait
#   zfab show time             # the members of 'tai' are 37 s ahead
fabric: time-two-domains

components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge, clock: {source_offset: 37s}}
  sw0:   {kind: switch, clock: {offset: 5ms, drift: 40ppm}}
  sw1:   {kind: switch, clock: {offset: -1s, drift: -100ppm}}
  mem0:  {kind: memory, size: 64MiB, clock: {offset: 1s, drift: 100ppm}}
  mem1:  {kind: memory, size: 64MiB, clock: {offset: -300ms, drift: 25ppm}}

links:
  - [host0.0, sw0.0]
  - [mem1.0, sw0.1]
  - [sw0.2, sw1.2]
  - [host1.0, sw1.0]
  - [mem0.0, sw1.1]

# The switches are listed in neither. Each keeps both times, in a structure for each.
time:
  utc: {grandmaster: host0, members: [mem0]}
  tai: {grandmaster: host1, members: [mem1], granularity: ps}

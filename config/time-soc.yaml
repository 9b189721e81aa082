# Topology E of Gen-Z's Precision Time presentation: one SoC is the grandmaster of the memories
# that are linked to it. There is no switch, and so no boundary component.
#
#   zfab run config/time-soc.yaml --detach && zfab wait
#   zfab show time
fabric: time-soc

components:
  soc:  {kind: bridge, manager: primary}
  mem0: {kind: memory, size: 64MiB, clock: {offset: 1s, drift: 100ppm}}
  mem1: {kind: memory, size: 64MiB, clock: {offset: -1s, drift: -100ppm}}
  mem2: {kind: memory, size: 64MiB, clock: {offset: 5ms, drift: 40ppm}}
  mem3: {kind: memory, size: 64MiB, clock: {offset: -80us, drift: -3ppm}}

links:
  - [soc.0, mem0.0]
  - [soc.1, mem1.0]
  - [soc.2, mem2.0]
  - [soc.3, mem3.0]

time:
  board: {grandmaster: soc}

# Topology F of Gen-Z's Precision Time presentation, with grandmasters that do not agree: an SoC is
# a leaf of two independent domains. It keeps both times, and passes neither on.
#
#   gtc0 (left) - sw0 - soc - sw1 - gtc1 (right)
#
#   zfab run config/time-independent.yaml --detach && zfab wait
#   zfab show time             # the SoC has a clock in each, 20 ms apart
#   zfab component fail gtc0   # its clock in 'left' holds over, and takes nothing from 'right'
fabric: time-independent

components:
  soc:  {kind: bridge, manager: primary, clock: {offset: 1s, drift: 100ppm}}
  gtc0: {kind: bridge}
  gtc1: {kind: bridge, clock: {source_offset: -20ms}}
  sw0:  {kind: switch, clock: {offset: 5ms, drift: 40ppm}}
  sw1:  {kind: switch, clock: {offset: -1s, drift: -100ppm}}

links:
  - [gtc0.0, sw0.0]
  - [sw0.1, soc.0]
  - [soc.1, sw1.1]
  - [sw1.0, gtc1.0]

# The SoC's own time is that of the first.
time:
  left:  {grandmaster: gtc0, members: [soc]}
  right: {grandmaster: gtc1, members: [soc]}

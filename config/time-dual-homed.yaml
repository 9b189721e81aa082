# Topology F of Gen-Z's Precision Time presentation: an SoC on two switches, each with a
# grandmaster of its own. The two agree and form one domain, so the SoC's time outlasts either
# side. In time-independent.yaml they do not.
#
#   gtc0 - sw0 - soc - sw1 - gtc1
#
#   zfab run config/time-dual-homed.yaml --detach && zfab wait
#   zfab component fail gtc0   # or: zfab link down soc.0
#   zfab show time             # the SoC now asks sw1, by its alternate interface
fabric: time-dual-homed

components:
  soc:  {kind: bridge, manager: primary, clock: {offset: 1s, drift: 100ppm}}
  gtc0: {kind: bridge}
  gtc1: {kind: bridge, clock: {offset: -20ms, drift: 7ppm}}
  sw0:  {kind: switch, clock: {offset: 5ms, drift: 40ppm}}
  sw1:  {kind: switch, clock: {offset: -1s, drift: -100ppm}}

links:
  - [gtc0.0, sw0.0]
  - [sw0.1, soc.0]
  - [soc.1, sw1.1]
  - [sw1.0, gtc1.0]

time:
  site: {grandmaster: gtc0, alternate: gtc1}

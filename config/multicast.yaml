# Four hosts on a ring of switches. A group's tree uses part of the ring, and goes the other way
# round when a link fails.
#
#     zfab run config/multicast.yaml --detach && zfab wait
#     zfab multicast listen news --as host2 &
#     zfab multicast send news hello --as host0
fabric: ring
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  host2: {kind: bridge}
  host3: {kind: bridge}
  sw0:   {kind: switch}
  sw1:   {kind: switch}
  sw2:   {kind: switch}
  sw3:   {kind: switch}
links:
  - [host0.0, sw0.0]
  - [host1.0, sw1.0]
  - [host2.0, sw2.0]
  - [host3.0, sw3.0]
  - [sw0.1, sw1.2]
  - [sw1.1, sw2.2]
  - [sw2.1, sw3.2]
  - [sw3.1, sw0.2]
multicast:
  news: [host0, host1, host2]

# A Gen-Z switch between two NICs. Change eth1 and eth2 to your own, then:
#
#   sudo zfab run config/switch.yaml
fabric: switch

# With no driver, each port takes the best one that works.
ports:
  p0: {device: eth1}
  p1: {device: eth2}

components:
  host0: {kind: bridge, manager: primary} # its manager programs the switch
  sw0:   {kind: switch}
  # An external is whatever is plugged into a port: a traffic generator, a script, an FPGA.
  # With a cid, the manager routes packets for that ID to it.
  left:  {kind: external, port: p0, cid: 100}
  right: {kind: external, port: p1, cid: 200}

links: [[host0.0, sw0.0], [sw0.1, left.0], [sw0.2, right.0]]

# A fabric with no manager of its own, which outside-manager.py brings up. As root:
#
#   ip link add port0 type veth peer name wire0
#   ip link set port0 up; ip link set wire0 up
#   zfab run config/outside-manager.yaml --detach
#   config/outside-manager.py wire0
#   zfab wait
fabric: outside

ports:
  p0: {device: port0}

components:
  # The switch shows this cid in the Peer State of sw0.0, by which the script finds its own link.
  script: {kind: external, port: p0, cid: 1}
  sw0:    {kind: switch}
  mem0:   {kind: memory, size: 64MiB}

links: [[script.0, sw0.0], [sw0.1, mem0.0]]

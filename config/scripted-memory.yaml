# A memory that is a script, which zfab's manager discovers and configures. As root:
#
#   ip link add port0 type veth peer name wire0
#   ip link set port0 up; ip link set wire0 up
#   config/scripted-memory.py wire0 &
#   zfab run config/scripted-memory.yaml --detach
#   zfab wait
#   echo hello | zfab write scratch 0
#   zfab read scratch 0 6
fabric: scripted

ports:
  p0: {device: port0}

components:
  host0:  {kind: bridge, manager: primary}
  sw0:    {kind: switch}
  script: {kind: external, port: p0, managed: true, size: 1MiB}

links: [[host0.0, sw0.0], [sw0.1, script.0]]

regions:
  scratch: {memory: script, size: 1MiB, read-write: [host0]}

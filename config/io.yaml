# Two hosts share an IO unit, by two switches that have nothing in common. The units' files are
# made beside this one, so copy it to a folder of your own.
#
#     zfab run io.yaml --detach && zfab wait
#     zfab io list
fabric: storage
components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  sw1:   {kind: switch}
  io0:
    kind: io
    port_guids: ["fe80::2:c903:0:1", "fe80::2:c903:0:2"]
    controllers:
      disks:
        guid: 0x0002c90300000010
        services: [block]
        units: [{file: disk0.img, size: 256MiB}, {file: disk1.img, size: 16MiB}]
links:
  - [host0.0, sw0.0]
  - [host0.1, sw1.0]
  - [host1.0, sw0.1]
  - [host1.1, sw1.1]
  - [io0.0, sw0.2]
  - [io0.1, sw1.2]

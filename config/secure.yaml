# A rack whose components prove their identity, and take only signed firmware. Copy this file to a
# directory of its own, since the keys go beside it:
#
#   zfab key authority authority.key
#   zfab key vendor vendor.key
#   zfab key issue secure.yaml --authority authority.key
#   zfab run secure.yaml --detach
#   zfab wait
#   zfab firmware sign secure.yaml mem.img --key vendor.key --kind memory --image-version 2.0
#   zfab firmware upload mem0 mem.img --activate
#   zfab firmware show
#   zfab stop
fabric: secure
authority: authority.key.pub
identities: identities
vendor_key: vendor.key.pub

components:
  host0: {kind: bridge, manager: primary}
  host1: {kind: bridge}
  sw0:   {kind: switch}
  mem0:  {kind: memory, size: 1GiB}

links: [[host0.0, sw0.0], [host1.0, sw0.1], [sw0.2, mem0.0]]

regions:
  scratch: {memory: mem0, size: 64MiB, read-write: [host0], read-only: [host1]}

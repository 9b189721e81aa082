# Names that look the same, and are not: of the fabric, two components, a region and two nodes.
fabric: "h\u00f4te"
ports:
  p: {device: eth1, node: "\ud55c"}
  q: {device: eth1, node: "\u1112\u1161\u11ab"}
components:
  "ho\u0302te": {kind: bridge, manager: primary, node: "\ud55c"}
  "h\u00f4te": {kind: memory, size: 1G, node: "\u1112\u1161\u11ab"}
links: [["ho\u0302te.0", "h\u00f4te.0"]]
regions:
  "ho\u0302te": {memory: "h\u00f4te", size: 1M, read-write: ["ho\u0302te"]}

# An empty list, and a UUID in upper case.
components:
  fm: {kind: bridge, manager: primary}
  bare: {kind: bridge, manager: local, visible: [], hidden: []}
  box: {kind: bridge, manager: local, visible: [sw], joins: 6B1F5C0E-9347-4D2A-B861-7ED420C9A53F}
  sw: {kind: switch}
links: [[fm.0, sw.0], [bare.0, sw.1], [box.0, sw.2]]

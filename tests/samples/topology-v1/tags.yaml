# As Python's yaml.dump() writes tuples. No tag changes a value.
fabric: !!python/unicode lab
audit: !!null log
ports: !!str
components:
  a: {kind: switch, cid: !!int "5"}
  b: {kind: switch}
links:
- !!python/tuple [a.0, b.0]

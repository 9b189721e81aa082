# Numbers that border on octal, binary and exponents.
seed: 0x1e3
sweep: 0
keepalive: +.5 S
components:
  a: {kind: bridge, cid: 010, users: [1e3, 0b1, 0o7]}
  b: {kind: memory, size: 010b, cid: 0x0b1}
  c: {kind: memory, size: 1.000 Ki, interfaces: 1_0}
  d:
    kind: memory
    size: |
      0x1eK
links: [{ends: [a.00, c.0x9], rate: 1.500 Gbit/s, delay: 0.001ms, loss: 0.100 %}]

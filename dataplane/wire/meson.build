wire_lib = static_library('wire',
  'atomic.c', 'encap.c', 'ldm.c', 'pattern.c',
  'codes.c', 'control.c', 'crc.c', 'crc_clmul.c', 'frame.c', 'message.c',
  'decode.c', 'encode.c', 'fields.c', 'kinds.c', 'repertoire.c',
  'envelope.c', 'multicast.c', 'signal.c', 'opcodes.c',
  'p2p.c',
  'atp.c', 'sod.c',
  'merge.c', 'path_record.c', 'write_msg.c',
  include_directories: root_include)
wire_dep = declare_dependency(link_with: wire_lib, include_directories: root_include)

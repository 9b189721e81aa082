wire_lib = static_library('wire',
  'atomic.c', 'atp.c', 'codes.c', 'control.c', 'crc.c', 'crc_clmul.c', 'decode.c', 'encap.c',
  'encode.c', 'envelope.c', 'fields.c', 'frame.c', 'kinds.c', 'ldm.c', 'merge.c', 'message.c',
  'multicast.c', 'opcodes.c', 'p2p.c', 'path_record.c', 'pattern.c', 'repertoire.c', 'signal.c',
  'sod.c', 'write_msg.c',
  include_directories: root_include)
wire_dep = declare_dependency(link_with: wire_lib, include_directories: root_include)

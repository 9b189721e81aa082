# The plugin is built where Wireshark's headers are installed.
wireshark = dependency('wireshark', version: '>=4.0', required: false, include_type: 'system')
if not wireshark.found()
  subdir_done()
endif
wiretap = cc.find_library('wiretap', dirs: wireshark.get_variable('libdir'))

# It has its own copy of the tables, since the static libraries need not be position-independent.
# Of their code, the linker keeps what it uses.
plugin_tables = files(
  '../../base/alloc.c', '../../base/error.c',
  '../../control/layout/caccess.c', '../../control/layout/ledger.c',
  '../../control/layout/desk.c', '../../control/layout/directory.c', '../../control/layout/layout.c',
  '../../control/layout/groups.c', '../../control/layout/incidents.c',
  '../../control/layout/packed.c', '../../control/layout/shape.c', '../../control/layout/values.c',
  '../../dataplane/wire/codes.c', '../../dataplane/wire/crc.c', '../../dataplane/wire/crc_clmul.c',
  '../../dataplane/wire/decode.c', '../../dataplane/wire/fields.c', '../../dataplane/wire/kinds.c',
  '../../dataplane/wire/merge.c', '../../dataplane/wire/encap.c',
  '../../base/io_names.c', '../../base/io_wire.c', '../../dataplane/wire/path_record.c',
  '../decode/io_reading.c',
  '../../dataplane/wire/message.c', '../../dataplane/wire/opcodes.c')

dissector_sources = files(
  'access.c', 'analysis.c', 'describe.c', 'exchange.c', 'faults.c', 'frame.c', 'map.c', 'message.c',
  'io.c', 'merge.c',
  'packet.c', 'places.c', 'registers.c', 'registry.c', 'summary.c', 'version.c', 'view.c')

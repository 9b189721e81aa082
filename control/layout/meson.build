layout_lib = static_library('layout',
  'banks.c', 'caccess.c', 'decode.c', 'desk.c', 'directory.c', 'dump.c', 'groups.c', 'incidents.c',
  'layout.c', 'ledger.c', 'packed.c', 'print.c', 'security.c', 'shape.c', 'survey.c', 'values.c',
  c_args: separable,
  dependencies: [base_dep, wire_dep, jansson, uuid])
layout_dep = declare_dependency(link_with: layout_lib, dependencies: [base_dep, wire_dep, jansson, uuid])

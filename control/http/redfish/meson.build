http_sources += files(
  'connections.c', 'devices.c', 'fabric.c', 'id.c', 'log.c', 'managers.c', 'memory.c', 'places.c',
  'ports.c', 'query.c', 'redfish.c', 'registers.c', 'root.c', 'schemas.c', 'tables.c', 'zones.c')

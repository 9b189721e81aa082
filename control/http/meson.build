http_needs = [client_dep, dependency('libmicrohttpd', version: '>=0.9.71'), threads]
http_sources = files(
  'address.c', 'exchange.c', 'json_api.c', 'lane.c', 'line.c', 'linger.c', 'metric_table.c',
  'metrics.c', 'reply.c', 'routes.c', 'secrets.c', 'server.c', 'source.c', 'visitors.c')
subdir('page')
http_sources += page_sources
subdir('redfish')

http_lib = static_library('http', http_sources, dependencies: http_needs)
http_dep = declare_dependency(link_with: http_lib, dependencies: http_needs)

page_files = custom_target('page_files.c',
  input: files('control.js', 'curves.js', 'dom.js', 'fabric.js', 'finder.js', 'format.js',
    'graph.js', 'icon.svg', 'index.html', 'layout.js', 'main.js', 'map.js', 'mesh.js', 'page.css',
    'panel.js', 'selection.js', 'server.js', 'symbols.js', 'viewport.js'),
  output: 'page_files.c',
  capture: true,
  command: [find_program('embed.sh'), '@INPUT@'])
page_sources = [files('page.c'), page_files]

# What is installed besides the programs and the library. debian/*.install share it all out.
datadir = get_option('datadir')
docdir = datadir / 'doc/zfab'

# The command describes itself.
descriptions = []
if meson.can_run_host_binaries()
  descriptions += custom_target('man1',
    output: 'man1',
    command: [zfab, 'help', '--man-pages', '@OUTPUT@'],
    install: true,
    install_dir: get_option('mandir'))
  descriptions += custom_target('topology.schema.json',
    output: 'topology.schema.json',
    command: [zfab, 'schema'],
    capture: true,
    install: true,
    install_dir: datadir / 'zfab')
endif

# Debian's zsh looks in one folder for what packages bring, and in another for the rest.
zsh_folder = get_option('prefix') == '/usr' ? 'vendor-completions' : 'site-functions'
install_data('completion/zfab.bash', rename: 'zfab',
  install_dir: datadir / 'bash-completion/completions')
install_data('completion/zfab.zsh', rename: '_zfab', install_dir: datadir / 'zsh' / zsh_folder)
install_data('completion/zfab.fish', install_dir: datadir / 'fish/vendor_completions.d')

# The unit and the playbook name the program, so they are told where it is.
relocate = ['sed', 's|/usr/local/bin/zfab|@0@|g'.format(
  get_option('prefix') / get_option('bindir') / 'zfab'), '@INPUT@']
unit = configure_file(input: '../config/zfab@.service', output: 'zfab@.service',
  command: relocate, capture: true)
playbook = configure_file(input: '../config/lab.yml', output: 'lab.yml',
  command: relocate, capture: true)
install_data(unit, install_dir: get_option('systemd_unit_dir'))

# By name, since running the examples in a checkout leaves secret keys and media files beside them.
examples = [unit, playbook, files('../examples/counter.c', '../examples/hash_table.c')]
foreach name : [
  'coherent.yaml',
  'enclosure.yaml', 'genz.py', 'inventory.ini', 'io.yaml', 'leaf-spine.yaml', 'multicast.yaml',
  'outside-manager.py', 'outside-manager.yaml', 'p2p.yaml', 'pool.yaml', 'rack.yaml', 'router.yaml',
  'scripted-memory.py', 'scripted-memory.yaml', 'secure.yaml', 'shared-control.yaml', 'shared.yaml',
  'signals.yaml', 'subnets.yaml', 'switch.yaml', 'three-tenants.yaml', 'time-dual-homed.yaml',
  'time-independent.yaml', 'time-soc.yaml', 'time-tree.yaml', 'time-two-domains.yaml',
  'two-servers.yaml',
]
  examples += files('../config' / name)
endforeach
install_data(examples, install_dir: docdir / 'examples')

install_data('../README.md', install_dir: docdir)
install_subdir('../docs', install_dir: docdir)
# The manual's commands say config/rack.yaml, and so work from this folder as from a checkout.
install_symlink('config', pointing_to: 'examples', install_dir: docdir)

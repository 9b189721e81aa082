# The programs of this folder, which `./dev build` builds with zfab.
capture_programs = []

capture_programs += executable('zfab-extcap', 'extcap/catalog.c', 'extcap/main.c',
  dependencies: capture_dep,
  install: true,
  install_dir: get_option('libdir') / 'wireshark/extcap')
subdir('decode')

# Wireshark loads it, and Wireshark is not sanitised.
subdir('wireshark')
if wireshark.found()
  plugin = shared_module('genz', plugin_tables + dissector_sources,
    name_prefix: '',
    include_directories: root_include,
    dependencies: [wireshark, wiretap],
    c_args: ['-ffunction-sections', '-fdata-sections'],
    link_args: ['-Wl,--gc-sections', '-Wl,--no-undefined'],
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none'],
    install: true,
    install_dir: wireshark.get_variable('plugindir',
      pkgconfig_define: ['libdir', get_option('prefix') / get_option('libdir')]) / 'epan')
  capture_programs += plugin
  install_subdir('wireshark/profile', strip_directory: true,
    install_dir: get_option('datadir') / 'wireshark/profiles/Gen-Z')
endif

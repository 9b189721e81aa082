# The programs of this folder, which `./dev build` builds with zfab.
capture_programs = []

capture_programs += executable('zfab-extcap', 'extcap/catalog.c', 'extcap/main.c',
  dependencies: capture_dep)
subdir('decode')

# Wireshark loads it, and Wireshark is not sanitised.
subdir('wireshark')
if wireshark.found()
  capture_programs += shared_module('genz', plugin_sources,
    name_prefix: '',
    include_directories: root_include,
    dependencies: [wireshark, cc.find_library('wiretap', dirs: wireshark.get_variable('libdir'))],
    c_args: ['-ffunction-sections', '-fdata-sections'],
    link_args: ['-Wl,--gc-sections', '-Wl,--no-undefined'],
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_sanitize=none'])
endif

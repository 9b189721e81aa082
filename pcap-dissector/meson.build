# The programs of this folder, which `./dev build` builds with zfab.
capture_programs = []

capture_programs += executable('zfab-extcap', 'extcap/catalog.c', 'extcap/main.c',
  dependencies: capture_dep)
subdir('decode')

# The programs of this folder, which `./dev build` builds with zfab.
capture_programs = []

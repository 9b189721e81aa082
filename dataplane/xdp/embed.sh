#!/bin/sh
# Prints a C file that holds the bytes of the object $1.
set -eu
echo '#include "dataplane/xdp/steer.h"'
echo '_Alignas(8) const unsigned char zf_steer_object[] = {'
od -An -v -tx1 "$1" | sed 's/[0-9a-f][0-9a-f]/0x&,/g'
echo '};'
echo 'const unsigned long zf_steer_object_size = sizeof(zf_steer_object);'

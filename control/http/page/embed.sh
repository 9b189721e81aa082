#!/bin/sh
# Prints a C file with the table zf_page_files, which holds the files that are named.
set -eu
echo '#include "control/http/page/files.h"'
number=0
for file; do
    number=$((number + 1))
    echo "static const unsigned char file${number}[] = {"
    od -An -v -tx1 "$file" | sed 's/[0-9a-f][0-9a-f]/0x&,/g'
    echo '};'
done
echo 'const struct zf_page_file zf_page_files[] = {'
number=0
for file; do
    number=$((number + 1))
    echo "{\"${file##*/}\", file$number, sizeof(file$number)},"
done
echo '{NULL},'
echo '};'

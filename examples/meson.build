# For the linters and for trying them in the checkout. Each file says how users build it.
foreach name : ['counter', 'hash_table']
  executable(name, name + '.c',
    include_directories: '../include', link_with: libzfab, build_by_default: false)
endforeach

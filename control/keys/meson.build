keys_lib = static_library('keys', 'key_file.c', 'manifest.c', 'signing.c',
  dependencies: [base_dep, sodium])
keys_dep = declare_dependency(link_with: keys_lib, dependencies: [base_dep, sodium])

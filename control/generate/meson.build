generate_lib = static_library('generate', 'generate.c', 'shapes.c', dependencies: base_dep)
generate_dep = declare_dependency(link_with: generate_lib, dependencies: base_dep)

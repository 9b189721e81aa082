relay_lib = static_library('relay', 'decision.c', 'switch.c', dependencies: engine_dep)
relay_dep = declare_dependency(link_with: relay_lib, dependencies: engine_dep)

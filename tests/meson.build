support_lib = static_library('test_support', 'support/unit.c', dependencies: [check, base_dep])
support_dep = declare_dependency(link_with: support_lib, dependencies: [check, base_dep])

subdir('stand_in')

# Each folder adds `'name': {'sources': files(...), 'dependencies': [...]}`, one program each.
unit_tests = {}
subdir('unit/base')
subdir('unit/wire')
subdir('unit/device')
subdir('unit/dataplane')
subdir('unit/media')
subdir('unit/traffic')
subdir('unit/topology')
subdir('unit/audit')
subdir('unit/layout')
subdir('unit/space')
subdir('unit/manager')
subdir('unit/time')
subdir('unit/link')
subdir('unit/node')
subdir('unit/client')
subdir('unit/paging')
subdir('unit/bench')
subdir('unit/capture')
subdir('unit/http')

foreach name, unit : unit_tests
  program = executable('test_' + name, unit['sources'],
    dependencies: [support_dep] + unit['dependencies'],
    link_args: quick_start + unit.get('link_args', []))
  test(name, program, timeout: 600, env: {'ZFAB_SOURCE': meson.project_source_root()})
endforeach

subdir('fuzz')

# For the linters. The scenarios build these against the installed library.
foreach name : ['adder', 'mailbox', 'journal']
  executable(name, 'scenario' / name + '.c',
    include_directories: '../include', link_with: libzfab, dependencies: threads,
    build_by_default: false)
endforeach

fuzz_headers = [check.partial_dependency(compile_args: true, includes: true), base_dep]
fuzz_frame = static_library('fuzz_frame', 'frame/corpus.c', 'frame/input.c', 'frame/process.c',
  dependencies: fuzz_headers, build_by_default: false)
fuzz_replay = static_library('fuzz_replay', 'frame/replay.c', dependencies: fuzz_headers,
  build_by_default: false)
fuzz_entry = static_library('fuzz_entry', 'frame/libfuzzer.c', dependencies: fuzz_headers,
  build_by_default: false)

# Each folder adds `'name': {'targets': [...], 'sources': files(...), 'dependencies': [...]}`, and
# perhaps 'c_args' and 'link_args'. In the tests a group's targets share one program, to save links.
fuzz_groups = {}
subdir('host')
subdir('wire')

foreach name, group : fuzz_groups
  needs = fuzz_headers + group['dependencies']
  link_args = group.get('link_args', [])
  targets = static_library('fuzz_' + name, group['sources'], dependencies: needs,
    c_args: group.get('c_args', []))
  if get_option('fuzz')
    foreach target : group['targets']
      executable('fuzz_' + target, link_whole: [targets, fuzz_entry, fuzz_frame],
        dependencies: needs, link_args: link_args + ['-fsanitize=fuzzer'])
    endforeach
  else
    program = executable('replay_' + name, link_whole: [targets, fuzz_replay, fuzz_frame],
      dependencies: needs, link_args: link_args + quick_start)
    foreach target : group['targets']
      test('fuzz_' + target, program, args: target, timeout: 600,
        env: {'ZFAB_SOURCE': meson.project_source_root()})
    endforeach
  endif
endforeach

# Each target replays its kept cases as a test. In the build of scripts/fuzz it is a real fuzzer.
fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args')
listing = run_command('sh', '-c', 'cd "$0" && ls *.c', meson.current_source_dir(), check: true)
foreach source : listing.stdout().split()
  name = source.split('.')[0]
  if name == 'replay'
    continue
  endif
  program = executable(
    'fuzz_' + name,
    fuzzing ? source : [source, 'replay.c'],
    link_args: fuzzing ? '-fsanitize=fuzzer' : [],
    dependencies: layers['fs'],
    build_by_default: false,
  )
  test('fuzz_' + name, program, args: meson.current_source_dir() / 'cases' / name)
endforeach

listing = run_command('sh', '-c', 'cd "$0" && ls test_*.c', meson.current_source_dir(), check: true)
foreach source : listing.stdout().split()
  name = source.split('.')[0]
  program = executable(name, source, dependencies: [layers['fs'], cmocka], build_by_default: false)
  test(name, program, workdir: meson.project_source_root(), timeout: 120)
endforeach

culprit_layer(diagnose
  SOURCES
    blame.cpp describe.cpp explain.cpp failures.cpp fleet.cpp health.cpp names.cpp pointers.cpp
    progress.cpp standing.cpp stragglers.cpp template_arguments.cpp
  USES verdict)

# Apart, so that only what prints source lines needs libdw.
culprit_layer(diagnose_symbols
  SOURCES debug_info.cpp identity.cpp kernel_lines.cpp origin.cpp source_files.cpp symbols.cpp
  USES diagnose
  PRIVATELY_USES shared::dw shared::elf)

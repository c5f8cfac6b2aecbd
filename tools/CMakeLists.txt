culprit_layer(tools
  SOURCES
    check.cpp doctor.cpp explain.cpp export.cpp fuzz.cpp hunt.cpp minimize.cpp pack.cpp record.cpp replay.cpp
    show.cpp sweep.cpp trace_paths.cpp
    campaign_folder.cpp checking.cpp command_line.cpp gpu_command.cpp options.cpp output.cpp result_file.cpp
    exemptions.cpp job_check.cpp scope.cpp
    share/inventory.cpp share/minimizer.cpp share/packing.cpp share/saved_findings.cpp share/scratch.cpp
    share/scrubber.cpp
  USES report replay_reduce
  PRIVATELY_USES CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS CULPRIT_VERSION="${PROJECT_VERSION}")

add_executable(culprit main.cpp)
target_link_libraries(culprit PRIVATE tools)
set_target_properties(culprit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${culprit_bin})
culprit_self_contained(culprit)
add_dependencies(culprit culprit_reporter culprit_shim culprit_worker)

add_executable(culprit_reporter reporter_main.cpp)
target_link_libraries(culprit_reporter PRIVATE report)
set_target_properties(culprit_reporter PROPERTIES
  OUTPUT_NAME culprit-reporter RUNTIME_OUTPUT_DIRECTORY ${culprit_private})
culprit_self_contained(culprit_reporter)

configure_file(surefire/java ${PROJECT_BINARY_DIR}/share/culprit/surefire/bin/java COPYONLY)

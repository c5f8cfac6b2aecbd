culprit_layer(tools
  SOURCES
    campaign_folder.cpp check.cpp checking.cpp doctor.cpp explain.cpp export.cpp fuzz.cpp gpu_command.cpp
    hunt.cpp minimize.cpp output.cpp pack.cpp record.cpp replay.cpp result_file.cpp show.cpp sweep.cpp
    share/inventory.cpp share/minimizer.cpp share/packing.cpp share/saved_findings.cpp share/scratch.cpp
    share/scrubber.cpp
  USES report replay_reduce)

add_executable(culprit main.cpp)
target_link_libraries(culprit PRIVATE tools CLI11::CLI11)
target_compile_definitions(culprit PRIVATE CULPRIT_VERSION="${PROJECT_VERSION}")
set_target_properties(culprit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${culprit_bin})
culprit_self_contained(culprit)
add_dependencies(culprit culprit_reporter culprit_shim culprit_worker)

add_executable(culprit_reporter reporter_main.cpp)
target_link_libraries(culprit_reporter PRIVATE report)
set_target_properties(culprit_reporter PROPERTIES
  OUTPUT_NAME culprit-reporter RUNTIME_OUTPUT_DIRECTORY ${culprit_private})
culprit_self_contained(culprit_reporter)

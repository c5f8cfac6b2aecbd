culprit_layer(tools
  SOURCES
    check.cpp checking.cpp doctor.cpp explain.cpp export.cpp fuzz.cpp gpu_command.cpp hunt.cpp install_paths.cpp
    minimize.cpp pack.cpp record.cpp replay.cpp show.cpp sweep.cpp
    live/campaign.cpp live/delays.cpp live/evidence.cpp live/process_tree.cpp live/recording.cpp
    live/recovery.cpp live/second_opinion.cpp live/shaker.cpp live/subprocess.cpp
    report/fleet_report.cpp report/html.cpp report/html_report.cpp report/hunt_report.cpp report/identity.cpp
    report/json_report.cpp report/lanes_picture.cpp report/life.cpp report/neighbourhood.cpp report/output.cpp
    report/progress_line.cpp report/result_file.cpp report/suppressions.cpp report/sweep_report.cpp
    report/table.cpp report/text_report.cpp report/timeline.cpp report/verification.cpp
    share/inventory.cpp share/minimizer.cpp share/packing.cpp share/saved_findings.cpp share/scratch.cpp
    share/scrubber.cpp
  USES diagnose_symbols interpose_settings replay_reduce replay_search nlohmann_json::nlohmann_json)

add_executable(culprit main.cpp)
target_link_libraries(culprit PRIVATE tools CLI11::CLI11)
target_compile_definitions(culprit PRIVATE CULPRIT_VERSION="${PROJECT_VERSION}")
set_target_properties(culprit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${culprit_bin})
culprit_self_contained(culprit)
add_dependencies(culprit culprit_reporter culprit_shim culprit_worker)

add_executable(culprit_reporter reporter_main.cpp)
target_link_libraries(culprit_reporter PRIVATE tools)
set_target_properties(culprit_reporter PROPERTIES
  OUTPUT_NAME culprit-reporter RUNTIME_OUTPUT_DIRECTORY ${culprit_private})
culprit_self_contained(culprit_reporter)

culprit_layer(tools
  SOURCES
    check.cpp explain.cpp fuzz.cpp gpu_command.cpp hunt.cpp install_paths.cpp record.cpp replay.cpp show.cpp
    live/process_tree.cpp live/recording.cpp live/subprocess.cpp
    report/json_report.cpp report/output.cpp report/printable.cpp report/progress_line.cpp report/text_report.cpp
    report/hunt_report.cpp report/verification.cpp
  USES diagnose_symbols interpose_settings replay_search nlohmann_json::nlohmann_json)

add_executable(culprit main.cpp)
target_link_libraries(culprit PRIVATE tools CLI11::CLI11)
target_compile_definitions(culprit PRIVATE CULPRIT_VERSION="${PROJECT_VERSION}")
set_target_properties(culprit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${culprit_bin})
culprit_self_contained(culprit)
add_dependencies(culprit culprit_shim culprit_worker)

culprit_layer(replay_engine
  SOURCES
    address_space.cpp channel.cpp lanes.cpp machine.cpp modules.cpp outcome.cpp relocations.cpp run.cpp
    sanitizer_run.cpp shared_fill.cpp transfers.cpp worker.cpp worker_runner.cpp
    experiments/delta.cpp experiments/experimenter.cpp experiments/gpu_lab.cpp experiments/race_search.cpp experiments/repeated_launch.cpp
    experiments/trials.cpp
  USES replay_probe
  PRIVATELY_USES nlohmann_json::nlohmann_json)

add_executable(culprit_worker worker_main.cpp)
target_link_libraries(culprit_worker PRIVATE replay_engine)
set_target_properties(culprit_worker PROPERTIES
  OUTPUT_NAME culprit-worker RUNTIME_OUTPUT_DIRECTORY ${culprit_private})
culprit_self_contained(culprit_worker)
add_dependencies(culprit_worker patches_fatbin harvest_fatbin output_words_fatbin)

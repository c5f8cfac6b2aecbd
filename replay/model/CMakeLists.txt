culprit_layer(replay_model
  SOURCES host_sources.cpp injections.cpp model.cpp plan.cpp schedule.cpp
  USES diagnose faults
  PRIVATELY_USES nlohmann_json::nlohmann_json)

culprit_layer(replay_model
  SOURCES
    chains.cpp exchanged_bytes.cpp gpu_crossings.cpp gpu_owners.cpp gpu_parts.cpp
    conflict_json.cpp kernel_manners.cpp footprint_file.cpp footprints.cpp host_sources.cpp host_writes.cpp injections.cpp instruction_json.cpp
    kernel_code.cpp model.cpp plan.cpp provenance.cpp schedule.cpp territories.cpp validate.cpp
  USES diagnose faults
  PRIVATELY_USES nlohmann_json::nlohmann_json)

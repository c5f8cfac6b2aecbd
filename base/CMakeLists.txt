culprit_layer(base
  SOURCES
    assertion.cpp log.cpp spawning.cpp temporary_folder.cpp timings.cpp
    hash.cpp install_paths.cpp json_fields.cpp mapped_file.cpp nvidia_wheels.cpp printable.cpp progress_line.cpp spelling.cpp
    typed_text.cpp units.cpp
  PRIVATELY_USES nlohmann_json::nlohmann_json xxhash_headers)

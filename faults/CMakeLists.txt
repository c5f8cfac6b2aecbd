# The names that a rule can give, taken from CUPTI's lists of callbacks.
set(names "")
foreach(api driver runtime)
  file(STRINGS ${cupti_headers}/cupti_${api}_cbid.h lines REGEX "_TRACE_CBID_cu")
  list(TRANSFORM lines REPLACE ".*_TRACE_CBID_(cu[A-Za-z0-9]*).*" "\"\\1\"")
  list(APPEND names ${lines})
endforeach()
list(REMOVE_DUPLICATES names)
list(JOIN names ",\n" names)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/api_names.inc CONTENT "${names}\n")

culprit_layer(faults
  SOURCES
    bit_flip.cpp fault_kernels.cpp injector_file.cpp matcher.cpp rule.cpp rule_file.cpp shake.cpp
  USES driver
  PRIVATELY_USES nlohmann_json::nlohmann_json)
target_include_directories(faults SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)

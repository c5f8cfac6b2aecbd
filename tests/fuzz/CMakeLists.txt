# `./dev fuzz` builds these with Clang, and with every layer under libFuzzer, ASan and UBSan.
foreach(input trace rules plan)
  add_executable(${input}_fuzzer ${input}_fuzzer.cpp)
  target_link_libraries(${input}_fuzzer PRIVATE replay_model)
  if(CULPRIT_FUZZERS)
    target_link_options(${input}_fuzzer PRIVATE -fsanitize=fuzzer)
  else()
    # Listed for the linter's sake.
    set_target_properties(${input}_fuzzer PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()

target_link_libraries(trace_fuzzer PRIVATE tools)
target_compile_definitions(plan_fuzzer PRIVATE CULPRIT_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")

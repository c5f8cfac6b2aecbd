# The recorder looks for libcupti under CUDA_HOME.
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)

file(GLOB groups CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(TRANSFORM groups REPLACE "^test_(.*)\\.py$" "\\1")
foreach(group IN LISTS groups)
  add_test(NAME gpu.${group} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${group})
  set_tests_properties(gpu.${group} PROPERTIES
    LABELS gpu RUN_SERIAL ON SKIP_RETURN_CODE 77 TIMEOUT 480
    ENVIRONMENT
      "CULPRIT_PREFIX=${PROJECT_BINARY_DIR};CULPRIT_SAMPLES=${PROJECT_BINARY_DIR}/samples;CULPRIT_MANUAL=${PROJECT_SOURCE_DIR};CUDA_HOME=${toolkit}")
endforeach()

install(DIRECTORY ./ DESTINATION share/culprit/gpu-tests USE_SOURCE_PERMISSIONS
  COMPONENT gpu-tests EXCLUDE_FROM_ALL
  FILES_MATCHING PATTERN *.py PATTERN run PATTERN __pycache__ EXCLUDE)

foreach(helper append_stray print_waits)
  add_executable(${helper} ${helper}.cpp)
  target_link_libraries(${helper} PRIVATE test_support)
  set_target_properties(${helper} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/samples)
  culprit_self_contained(${helper})
  add_dependencies(samples ${helper})
  install(TARGETS ${helper} DESTINATION share/culprit/samples COMPONENT gpu-tests EXCLUDE_FROM_ALL)
endforeach()

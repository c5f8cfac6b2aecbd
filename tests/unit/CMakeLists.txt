find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

add_executable(unit_tests
  abridged_test.cpp base_test.cpp delta_test.cpp earned_verdict_test.cpp judge_test.cpp pretend_gpu.cpp verdict_property_test.cpp
  blocks_test.cpp bounds_test.cpp thread_races_test.cpp timeline_test.cpp checkpoint_test.cpp failed_run_test.cpp races_on_purpose_test.cpp
  blame_test.cpp check_test.cpp damage_test.cpp data_flow_test.cpp faults_test.cpp fleet_test.cpp
  footprint_file_test.cpp format_test.cpp graph_test.cpp hardening_test.cpp host_writes_test.cpp
  hunt_report_test.cpp interpose_test.cpp inventory_test.cpp lifetimes_test.cpp live_test.cpp model_test.cpp
  ordering_oracle.cpp ordering_property_test.cpp ordering_test.cpp parsers_test.cpp race_property_test.cpp
  races_test.cpp reduce_test.cpp report_test.cpp ring_test.cpp sanitizer_log_test.cpp search_test.cpp
  hang_test.cpp packed_messages_test.cpp source_verdict_test.cpp unwritten_verdict_test.cpp
  overlap_test.cpp snapshot_test.cpp span_test.cpp test_suites_test.cpp unwinder_test.cpp worker_runner_test.cpp)
target_sources(unit_tests PRIVATE gpu_parts_test.cpp opaque_test.cpp text_report_test.cpp)
target_link_libraries(unit_tests PRIVATE test_support interpose tools GTest::gtest_main)
target_compile_definitions(unit_tests PRIVATE CULPRIT_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")

# Real machine code, for the tests of what reads it.
function(culprit_test_cubin name)
  add_custom_command(OUTPUT ${name}.cubin DEPENDS kernel_code.cu
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --cubin ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/kernel_code.cu -o ${name}.cubin)
  target_sources(unit_tests PRIVATE ${name}.cubin)
endfunction()
foreach(architecture sm_80 sm_90 sm_100 sm_120)
  culprit_test_cubin(${architecture} -arch=${architecture})
endforeach()
culprit_test_cubin(linked -arch=sm_90 -rdc=true --device-link)
foreach(architecture sm_80 sm_90 sm_120)
  culprit_test_cubin(lines_${architecture} -arch=${architecture} -lineinfo)
endforeach()
culprit_test_cubin(lines_debug -arch=sm_90 -G)
culprit_test_cubin(lines_linked -arch=sm_90 -lineinfo -rdc=true --device-link)
target_sources(unit_tests PRIVATE chained_launches_test.cpp kernel_code_test.cpp kernel_lines_test.cpp locate_test.cpp)
set_source_files_properties(thread_races_test.cpp chained_launches_test.cpp kernel_code_test.cpp kernel_lines_test.cpp locate_test.cpp
  PROPERTIES COMPILE_DEFINITIONS
  "CULPRIT_CUBINS=\"${CMAKE_CURRENT_BINARY_DIR}\";CULPRIT_KERNELS=\"${CMAKE_CURRENT_SOURCE_DIR}/kernel_code.cu\"")

gtest_discover_tests(unit_tests TEST_PREFIX unit. DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit TIMEOUT 120)

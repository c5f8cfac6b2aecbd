# It compiles the builders itself: test_support is not optimised, and the linker could take its templates.
add_executable(analysis_benchmark
  analysis_benchmark.cpp ../support/measured_program.cpp ../support/trace_builder.cpp)
target_include_directories(analysis_benchmark PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(analysis_benchmark PRIVATE replay_analysis)

# What overhead.py runs.
set(CMAKE_CUDA_ARCHITECTURES ${CULPRIT_SAMPLE_ARCHITECTURES})
enable_language(CUDA)
add_executable(workloads workloads.cu)
set_target_properties(workloads PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Shared)
target_include_directories(workloads PRIVATE ${PROJECT_SOURCE_DIR}/samples)
target_link_libraries(workloads PRIVATE Threads::Threads)

add_library(floor MODULE floor.cpp)
target_link_libraries(floor PRIVATE interpose shared::unwind)
culprit_self_contained(floor)
target_link_options(floor PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/interpose/exports.map,-z,nodelete,--strip-all)
set_target_properties(floor PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON INSTALL_RPATH $ORIGIN/../../../lib/culprit)

culprit_jar(launches.jar SOURCES Launches.java USES ${PROJECT_BINARY_DIR}/samples/executor.jar)

add_custom_target(overhead_benchmark ALL DEPENDS launches.jar)
add_dependencies(overhead_benchmark workloads floor jvm_sample)

set(as_installed_benchmark DESTINATION share/culprit/benchmark COMPONENT gpu-tests EXCLUDE_FROM_ALL)
install(TARGETS workloads floor ${as_installed_benchmark})
install(PROGRAMS overhead.py ${as_installed_benchmark})
install(FILES training.py ${CMAKE_CURRENT_BINARY_DIR}/launches.jar ${as_installed_benchmark})

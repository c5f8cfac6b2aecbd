# It compiles the builders itself: test_support is not optimised, and the linker could take its templates.
add_executable(analysis_benchmark
  analysis_benchmark.cpp ../support/measured_program.cpp ../support/trace_builder.cpp)
target_include_directories(analysis_benchmark PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(analysis_benchmark PRIVATE replay_analysis)

culprit_layer(test_support
  SOURCES files.cpp measured_program.cpp random_program.cpp trace_builder.cpp
  USES replay_model)
# Tests take longer to compile than to run.
target_compile_options(test_support PUBLIC -O0)

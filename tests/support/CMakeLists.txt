culprit_layer(test_support SOURCES files.cpp random_program.cpp trace_builder.cpp USES capture_format)
# Tests take longer to compile than to run.
target_compile_options(test_support PUBLIC -O0)

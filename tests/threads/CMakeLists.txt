# The writer is compiled again here, under ThreadSanitizer; these objects come before the library's own.
set(writer chunk.cpp chunk_file.cpp flight_log.cpp ring.cpp trace_writer.cpp)
list(TRANSFORM writer PREPEND ${PROJECT_SOURCE_DIR}/capture_format/file/)
add_executable(writer_under_threads writer_under_threads.cpp ${writer})
target_compile_options(writer_under_threads PRIVATE -fsanitize=thread -g -O1 -Wno-tsan)
target_link_options(writer_under_threads PRIVATE -fsanitize=thread -Wno-tsan)
target_link_libraries(writer_under_threads PRIVATE capture_format)

foreach(mode full flight full-then-flight)
  # ThreadSanitizer cannot start under the widest address randomisation.
  add_test(NAME threads.${mode} COMMAND setarch -R $<TARGET_FILE:writer_under_threads> ${mode})
  set_tests_properties(threads.${mode} PROPERTIES TIMEOUT 120)
endforeach()

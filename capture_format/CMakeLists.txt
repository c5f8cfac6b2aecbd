set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/trace.capnp.c++ ${generated}/trace.capnp.h
  COMMAND CapnProto::capnp_tool compile -o $<TARGET_FILE:CapnProto::capnpc_cpp>:${generated}
          -I ${CAPNP_INCLUDE_DIRECTORY} --src-prefix ${CMAKE_CURRENT_SOURCE_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/trace.capnp
  DEPENDS trace.capnp)
add_library(trace_schema STATIC ${generated}/trace.capnp.c++)
target_include_directories(trace_schema SYSTEM PUBLIC ${generated})
target_link_libraries(trace_schema PUBLIC static::capnp)

culprit_layer(capture_format
  SOURCES
    allocations.cpp assemble.cpp blob_store.cpp chunk.cpp chunk_file.cpp compact.cpp cubin.cpp decode.cpp
    encode.cpp flight_log.cpp free_space.cpp graph_expansion.cpp hash.cpp host_holds.cpp mapped_file.cpp
    operation.cpp ordering.cpp page_store.cpp precedence.cpp records.cpp references.cpp result.cpp ring.cpp
    trace.cpp trace_reader.cpp trace_writer.cpp units.cpp
  PRIVATELY_USES trace_schema static::zstd xxhash_headers)

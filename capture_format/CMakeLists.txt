set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/trace.capnp.c++ ${generated}/trace.capnp.h
  COMMAND CapnProto::capnp_tool compile -o $<TARGET_FILE:CapnProto::capnpc_cpp>:${generated}
          -I ${CAPNP_INCLUDE_DIRECTORY} --src-prefix ${CMAKE_CURRENT_SOURCE_DIR}/file
          ${CMAKE_CURRENT_SOURCE_DIR}/file/trace.capnp
  DEPENDS file/trace.capnp)
add_library(trace_schema STATIC ${generated}/trace.capnp.c++)
target_include_directories(trace_schema SYSTEM PUBLIC ${generated})
target_link_libraries(trace_schema PUBLIC static::capnp)

culprit_layer(capture_format
  SOURCES
    control_flow.cpp atomics.cpp cubin.cpp instructions.cpp operation.cpp result.cpp status.cpp trace.cpp
    file/assemble.cpp file/blob_store.cpp file/chunk.cpp file/chunk_file.cpp file/compact.cpp file/decode.cpp
    file/encode.cpp file/flight_log.cpp file/free_space.cpp file/kept_file.cpp file/page_store.cpp
    file/records.cpp file/references.cpp file/ring.cpp file/trace_reader.cpp file/trace_writer.cpp
    file/numbering.cpp file/outline.cpp file/trace_index.cpp file/writable_mapping.cpp
    file/compression.cpp file/message_store.cpp file/packed_messages.cpp
    memory/address_history.cpp memory/span.cpp memory/timeline.cpp
    order/graph_expansion.cpp order/host_holds.cpp order/ordering.cpp order/precedence.cpp
    test_names.cpp
  USES base
  PRIVATELY_USES trace_schema static::zstd)

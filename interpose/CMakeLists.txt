# `culprit record` shares the settings; nothing else here leaves the recorded process.
culprit_layer(interpose_settings SOURCES settings.cpp snapshot/trigger.cpp USES faults)

culprit_layer(interpose
  SOURCES
    breadcrumbs.cpp bus_errors.cpp call_streams.cpp call_table.cpp notices.cpp output_file.cpp recorder.cpp
    disk_share.cpp stack_room.cpp alarm/fault_command.cpp
    alarm/alarm.cpp alarm/child.cpp alarm/health.cpp alarm/open_calls.cpp alarm/reporter.cpp alarm/stalls.cpp
    alarm/watchdog.cpp
    host/buffers.cpp host/frees.cpp host/memory.cpp host/pending_sources.cpp host/watcher.cpp
    inject/injector.cpp inject/rulebook.cpp
    nccl/driver_calls.cpp nccl/hooks.cpp opaque/exchanges.cpp opaque/staging.cpp
    pools/blocks.cpp pools/library.cpp pools/pool_state.cpp pools/pytorch.cpp pools/pytorch_device.cpp
    pools/pytorch_entry.cpp pools/pytorch_pinned.cpp
    pools/cupy.cpp pools/loaded_library.cpp pools/nvtx_regions.cpp pools/pool_finder.cpp pools/rmm.cpp
    snapshot/capture_window.cpp snapshot/checkpoints.cpp snapshot/page_reader.cpp snapshot/page_saver.cpp
    snapshot/snapshot.cpp
    sources/cupti_library.cpp sources/other_tools.cpp sources/unreported_calls.cpp
    stacks/binaries.cpp stacks/java.cpp stacks/python.cpp stacks/stacks.cpp stacks/unwinder.cpp
    state/code.cpp state/graphs.cpp state/handles.cpp state/live_objects.cpp
    test_runners/ctest.cpp test_runners/current_test.cpp test_runners/gtest.cpp test_runners/pytest.cpp
    translate/code.cpp translate/copies.cpp translate/graph_nodes.cpp translate/graphs.cpp
    translate/launches.cpp translate/memory.cpp translate/streams.cpp translate/virtual_memory.cpp
  USES interpose_settings diagnose
  PRIVATELY_USES shared::unwind jvm_headers)

add_library(culprit_recorder MODULE sources/cupti.cpp)
target_link_libraries(culprit_recorder PRIVATE interpose)
set_target_properties(culprit_recorder PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${culprit_private})

add_library(culprit_shim MODULE shim/shim.cpp shim/nvtx.cpp shim/nvtx_memory.cpp shim/nvtx_ranges.cpp
  shim/pytorch.cpp)
target_include_directories(culprit_shim PRIVATE ${PROJECT_BINARY_DIR}/layers/interpose)
target_compile_options(culprit_shim PRIVATE ${culprit_warnings} -fno-exceptions)
target_link_libraries(culprit_shim PRIVATE cuda_headers ${CMAKE_DL_LIBS})
set_target_properties(culprit_shim PROPERTIES OUTPUT_NAME culprit LIBRARY_OUTPUT_DIRECTORY ${culprit_lib})
add_dependencies(culprit_shim culprit_recorder)

function(culprit_exports library map)
  culprit_self_contained(${library})
  target_link_options(${library} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map},-z,nodelete)
  # Binding a function at its first call takes kilobytes of a stack that may be small.
  target_link_options(${library} PRIVATE LINKER:-z,now)
endfunction()
culprit_exports(culprit_recorder exports.map)
culprit_exports(culprit_shim shim/exports.map)

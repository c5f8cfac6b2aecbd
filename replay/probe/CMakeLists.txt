find_path(sanitizer_headers sanitizer_patching.h REQUIRED
  HINTS ${CUDAToolkit_BIN_DIR}/../compute-sanitizer/include ${CUDAToolkit_LIBRARY_ROOT}/compute-sanitizer/include)

culprit_layer(replay_probe
  SOURCES blind_spots.cpp device_buffer.cpp locator.cpp marshal.cpp probe.cpp sanitizer_api.cpp shadow_memory.cpp
    strong_accesses.cpp tracer.cpp zero_fill.cpp
  USES replay_model)
target_include_directories(replay_probe SYSTEM PRIVATE ${sanitizer_headers})
target_link_libraries(replay_probe PRIVATE ${CMAKE_DL_LIBS})

# Cubins only, because an older driver refuses this toolkit's PTX. A patch must match the GPU exactly.
set(CULPRIT_PROBE_ARCHITECTURES 75 80 86 89 90 100 103 120 CACHE STRING "The GPUs that `culprit check` can measure on")
list(TRANSFORM CULPRIT_PROBE_ARCHITECTURES REPLACE ".+" "--generate-code=arch=compute_\\0,code=sm_\\0"
  OUTPUT_VARIABLE generate_code)

function(culprit_fatbin name)
  set(fatbin ${culprit_private}/${name}.fatbin)
  add_custom_command(OUTPUT ${fatbin}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --fatbin -std=c++20 ${generate_code} ${ARGN} -I${PROJECT_BINARY_DIR}/layers/replay_probe
            -I${PROJECT_BINARY_DIR}/layers/verdict
            -I${sanitizer_headers} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu -o ${fatbin}
    DEPENDS ${name}.cu async_copy.h host_and_device.h output_words.h probe_state.h shadow_slots.cuh territory_table.h
      hold.cuh meeting.h survey.cuh threads.cuh ${PROJECT_SOURCE_DIR}/verdict/conflict.h
      log_hit.cuh watch_list.h)
  add_custom_target(${name}_fatbin DEPENDS ${fatbin})
  install(FILES ${fatbin} DESTINATION lib/culprit)
endfunction()

file(MAKE_DIRECTORY ${culprit_private})
culprit_fatbin(patches --compile-as-tools-patch)
culprit_fatbin(harvest)
culprit_fatbin(output_words)

# Programs and stand-ins for tests/cli/test_pools.py. Their memory comes from the stand-in driver.

# The optimiser would remove the calls and symbols that tell the stand-ins apart.
add_compile_options(${culprit_warnings} -g -O0)
link_libraries(stand_in_cuda)

add_executable(nvtx_regions nvtx_regions.cpp)
target_link_libraries(nvtx_regions PRIVATE scenarios ${CMAKE_DL_LIBS})

add_library(stand_in_cupy MODULE stand_in_cupy.cpp)
set_target_properties(stand_in_cupy PROPERTIES PREFIX "" OUTPUT_NAME memory.stand_in LIBRARY_OUTPUT_DIRECTORY cupy/cuda)

set(releases rmm_later rmm_rearranged rmm_without_sizes rmm_bound_early rmm_in_headers)
foreach(release IN LISTS releases)
  add_library(${release} MODULE stand_in_rmm.cpp)
  string(TOUPPER ${release} macro)
  target_compile_definitions(${release} PRIVATE RELEASE=${release} ${macro})
  target_link_libraries(${release} PRIVATE scenarios)
endforeach()
set_target_properties(rmm_in_headers PROPERTIES VISIBILITY_INLINES_HIDDEN OFF)
target_compile_options(rmm_later PRIVATE -fplt)
target_link_options(rmm_later PRIVATE LINKER:-z,lazy)
target_compile_options(rmm_rearranged PRIVATE -fno-plt)
target_link_options(rmm_rearranged PRIVATE LINKER:-z,relro,-z,now)
target_link_options(rmm_bound_early PRIVATE LINKER:-Bsymbolic)

add_custom_target(pool_programs DEPENDS nvtx_regions stand_in_cupy ${releases})

if(TARGET cudf_style)
  add_library(real_rmm MODULE real_rmm.cpp)
  # RMM's own CCCL must come before the toolkit's, which a system folder would not.
  target_include_directories(real_rmm PRIVATE ${CULPRIT_RMM_WHEELS}/librmm/include/rapids)
  target_include_directories(real_rmm SYSTEM PRIVATE
    ${CULPRIT_RMM_WHEELS}/librmm/include ${CULPRIT_RMM_WHEELS}/rapids_logger/include)
  target_link_libraries(real_rmm PRIVATE scenarios ${CULPRIT_RMM_WHEELS}/librmm/lib64/librmm.so)
  # Nothing here calls the logger, but librmm needs it and does not know where it is.
  target_link_libraries(real_rmm PRIVATE
    -Wl,--no-as-needed ${CULPRIT_RMM_WHEELS}/rapids_logger/lib64/librapids_logger.so)
  add_dependencies(pool_programs real_rmm)
endif()

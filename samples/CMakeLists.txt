# Cubins only: an older driver refuses this toolkit's PTX.
set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120-real)
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)

# Samples are built the same way in every build type, because the tests read their stacks.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(CMAKE_CUDA_FLAGS_${build_type} "")
set(host_options -g -O1 -fno-optimize-sibling-calls -Wall -Wextra
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -ffile-prefix-map=${PROJECT_BINARY_DIR}=.)
list(TRANSFORM host_options PREPEND -Xcompiler=)

set(built_samples ${PROJECT_BINARY_DIR}/samples)
set(as_installed_sample DESTINATION share/culprit/samples COMPONENT gpu-tests EXCLUDE_FROM_ALL)
add_custom_target(samples)

# Puts a source file beside the programs: a script to run, or a program's lines for the tests to look up.
function(culprit_sample_source source)
  cmake_path(GET source FILENAME name)
  configure_file(${source} ${built_samples}/${name} COPYONLY)
  install(FILES ${source} ${as_installed_sample})
endfunction()

# culprit_sample(FOLDER/NAME [AS TARGET] [STATIC_RUNTIME] [OPTIONS NVCC_OPTION...])
# Builds FOLDER/NAME.cu into the program NAME, or TARGET.
function(culprit_sample path)
  cmake_parse_arguments(sample STATIC_RUNTIME AS OPTIONS ${ARGN})
  if(sample_AS)
    set(name ${sample_AS})
  else()
    cmake_path(GET path FILENAME name)
    culprit_sample_source(${path}.cu)
  endif()

  add_executable(${name} ${path}.cu)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${built_samples}
    CUDA_RUNTIME_LIBRARY $<IF:$<BOOL:${sample_STATIC_RUNTIME}>,Static,Shared>)
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE ${host_options} ${sample_OPTIONS})
  target_link_options(${name} PRIVATE LINKER:--build-id)
  target_link_libraries(${name} PRIVATE Threads::Threads)
  add_dependencies(samples ${name})
  # Installed as a plain file, which `cmake --install --strip` leaves whole.
  install(PROGRAMS $<TARGET_FILE:${name}> ${as_installed_sample})
endfunction()

culprit_sample(bugs/late_error)
culprit_sample(bugs/missing_wait)
culprit_sample(bugs/missing_wait AS missing_wait_static STATIC_RUNTIME)
culprit_sample(bugs/one_of_eight)
culprit_sample(bugs/two_suspects)

culprit_sample(correct/every_operation)
culprit_sample(correct/killed)
culprit_sample(correct/ordered_across_threads OPTIONS --default-stream=per-thread)
culprit_sample(correct/ordered_by_host_function)
culprit_sample(correct/ordered_by_legacy_stream)
culprit_sample(correct/ordered_by_polling)
culprit_sample(correct/ordered_by_waiting_calls)
culprit_sample(correct/uses_graph)

culprit_sample_source(frameworks/cupy_sort_reduce_matmul.py)

add_executable(write_escapes_trace write_escapes_trace.cpp)
target_link_libraries(write_escapes_trace PRIVATE test_support)

add_library(stand_in_c10 SHARED stand_in_c10.cpp)
target_link_libraries(stand_in_c10 PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(stand_in_c10 PROPERTIES OUTPUT_NAME c10 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(list_trace list_trace.cpp)
target_link_libraries(list_trace PRIVATE capture_format)

add_executable(list_exchanges list_exchanges.cpp)
target_link_libraries(list_exchanges PRIVATE replay_model)

# Each folder is a release of PyTorch, as far as its allocators go.
foreach(release today moved direct unknown stripped)
  foreach(library c10_cuda torch_cuda)
    set(target stand_in_${library}_${release})
    add_library(${target} SHARED stand_in_${library}.cpp)
    target_compile_definitions(${target} PRIVATE RELEASE_${release})
    target_compile_options(${target} PRIVATE -O0)
    target_link_libraries(${target} PRIVATE stand_in_c10 stand_in_cuda)
    target_link_options(${target} PRIVATE $<$<STREQUAL:${release},stripped>:-s>)
    set_target_properties(${target} PROPERTIES
      OUTPUT_NAME ${library} LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/pytorch_${release})
    add_dependencies(list_trace ${target})
  endforeach()
endforeach()

foreach(program sanitized_program sanitized_with_defaults)
  add_executable(${program} sanitized_program.cpp)
  target_compile_options(${program} PRIVATE -fsanitize=address)
  target_link_options(${program} PRIVATE -fsanitize=address)
  target_link_libraries(${program} PRIVATE scenarios)
endforeach()
target_compile_definitions(sanitized_with_defaults PRIVATE OWN_DEFAULTS)

set(variables
  CULPRIT_BUILD=${PROJECT_BINARY_DIR} CULPRIT_CMAKE=${CMAKE_COMMAND} CULPRIT_READELF=${CMAKE_READELF}
  PYTHONDONTWRITEBYTECODE=1)

file(GLOB groups CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(TRANSFORM groups REPLACE "^test_(.*)\\.py$" "\\1")
foreach(group IN LISTS groups)
  add_test(NAME cli.${group}
    COMMAND python3 -m pytest -q --tb=short ${CMAKE_CURRENT_SOURCE_DIR}/test_${group}.py)
  set_tests_properties(cli.${group} PROPERTIES LABELS cli TIMEOUT 300 ENVIRONMENT "${variables}")
endforeach()
# One runs the build tool, and the other would count the traces of other tests.
set_tests_properties(cli.packages cli.disk_share PROPERTIES RUN_SERIAL ON)

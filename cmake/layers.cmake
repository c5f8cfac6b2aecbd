set(culprit_warnings -Wall -Wextra -Wshadow -Wconversion -Wno-missing-field-initializers)

# The build tree has the installed layout, so that each part finds the others in both.
set(culprit_bin ${PROJECT_BINARY_DIR}/bin)
set(culprit_lib ${PROJECT_BINARY_DIR}/lib)
set(culprit_private ${culprit_lib}/culprit)

# Makes the current folder a library whose headers only the targets that link to it can include.
# Each layer's include path holds a link to its own folder and nothing else.
function(culprit_layer name)
  cmake_parse_arguments(layer "" "" "SOURCES;USES;PRIVATELY_USES" ${ARGN})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  foreach(used IN LISTS layer_USES layer_PRIVATELY_USES)
    if(NOT TARGET ${used})
      message(FATAL_ERROR "${folder} uses ${used}, which is not above it")
    endif()
    if(folder MATCHES "^replay" AND used MATCHES "^interpose")
      message(FATAL_ERROR "${folder} uses ${used}: replay and interpose share only the layers above")
    endif()
  endforeach()

  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${folder} SYMBOLIC)

  add_library(${name} STATIC ${layer_SOURCES})
  target_include_directories(${name} PUBLIC ${view})
  target_compile_options(${name} PUBLIC ${culprit_warnings})
  target_link_libraries(${name} PUBLIC ${layer_USES} PRIVATE ${layer_PRIVATELY_USES})
endfunction()

# Gives a shipped file its own C++ runtime, so that it asks the machine for glibc alone.
function(culprit_self_contained target)
  target_link_options(${target} PRIVATE
    -static-libstdc++ -static-libgcc LINKER:--as-needed,--gc-sections,-z,defs)
endfunction()

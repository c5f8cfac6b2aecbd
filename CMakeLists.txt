cmake_minimum_required(VERSION 3.25...4.3)
project(culprit VERSION 0.4.0 LANGUAGES CXX)

option(CULPRIT_TESTS "Build the samples and the tests" ON)
option(CULPRIT_FUZZERS "Build the fuzzers, which need Clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

# Recording a call passes through many small functions in several layers.
if(NOT CULPRIT_FUZZERS)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
  # The linker then sees two types that share a name, which would otherwise only be a warning.
  add_link_options($<HOST_LINK:-Werror=odr>)
endif()

# A layer can link only to those above it in this list.
add_subdirectory(base)
add_subdirectory(capture_format)
add_subdirectory(driver)
add_subdirectory(faults)
add_subdirectory(verdict)
add_subdirectory(diagnose)
add_subdirectory(interpose)
add_subdirectory(replay/model)
add_subdirectory(replay/analysis)
add_subdirectory(replay/probe)
add_subdirectory(replay/engine)
add_subdirectory(replay/prove)
add_subdirectory(replay/reduce)
add_subdirectory(live)
add_subdirectory(report)
add_subdirectory(tools)

include(cmake/install.cmake)

# The tests read the stacks of their own programs.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
if(CULPRIT_TESTS)
  enable_testing()
  add_subdirectory(samples)
  add_subdirectory(tests)
endif()
if(CULPRIT_TESTS OR CULPRIT_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()

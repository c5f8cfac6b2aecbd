cmake_minimum_required(VERSION 3.25)
project(culprit VERSION 0.2.0 LANGUAGES CXX)

option(CULPRIT_TESTS "Build the samples and the tests" ON)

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

# A layer can link only to those above it in this list.
add_subdirectory(capture_format)
add_subdirectory(diagnose)
add_subdirectory(driver)
add_subdirectory(faults)
add_subdirectory(interpose)
add_subdirectory(replay/model)
add_subdirectory(replay/analysis)
add_subdirectory(replay/probe)
add_subdirectory(replay/engine)
add_subdirectory(replay/search)
add_subdirectory(tools)

include(cmake/install.cmake)

if(CULPRIT_TESTS)
  enable_testing()
  add_subdirectory(samples)
  add_subdirectory(tests)
endif()

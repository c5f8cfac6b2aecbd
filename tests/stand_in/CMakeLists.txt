# A stand-in for the driver and CUPTI, with programs that use it, to test the recorder's logic with no GPU.
# Nothing here is installed. The recorder's RPATH leads to the real libcupti, so name this one in CULPRIT_CUPTI.
#
#   STAND_IN_CUPTI_HELD   if set, another tool holds CUPTI
#   STAND_IN_CUPTI_OLD    if set, CUPTI does not know batch copies
#   STAND_IN_CUDA_VERSION the driver's, such as 12090
#   STAND_IN_GPU_UUID     the GPU's UUID in hexadecimal; "GPU-" and dashes may be left in
#   STAND_IN_SLOW_SYNC    if set, cuCtxSynchronize takes 0.2 s
#   STAND_IN_SLOW_WRITE   if set, so does the first cuStreamWriteValue64
#   STAND_IN_DISK_BYTES   with libfull_disk.so preloaded, the size past which no file can grow
#   STAND_IN_FREE_BYTES   likewise, the disk's free space while the current folder is empty

add_compile_options(${culprit_warnings} -g -fno-optimize-sibling-calls)
add_link_options(LINKER:--build-id)

add_library(stand_in_cuda SHARED cuda.cpp events.cpp graphs.cpp newer_calls.cpp unsupported.cpp)
target_link_libraries(stand_in_cuda PUBLIC cuda_headers PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# For the list of functions alone: linking would bring in the product's code.
target_include_directories(stand_in_cuda PRIVATE $<TARGET_PROPERTY:driver,INTERFACE_INCLUDE_DIRECTORIES>)
set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(stand_in_cupti SHARED cupti.cpp)
target_link_libraries(stand_in_cupti PRIVATE stand_in_cuda)
set_target_properties(stand_in_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)

add_library(full_disk MODULE full_disk.cpp)
target_link_libraries(full_disk PRIVATE ${CMAKE_DL_LIBS})

add_library(scenarios SHARED scenarios.cpp)
target_link_libraries(scenarios PRIVATE stand_in_cuda Threads::Threads)

add_executable(stand_in_program program.cpp)
target_link_libraries(stand_in_program PRIVATE scenarios Threads::Threads)

add_executable(nvtx_program nvtx_program.cpp)
target_link_libraries(nvtx_program PRIVATE scenarios cuda_headers Threads::Threads ${CMAKE_DL_LIBS})

add_executable(awkward_program awkward_program.cpp)
target_link_libraries(awkward_program PRIVATE scenarios stand_in_cuda Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(awkward_program PRIVATE $<TARGET_PROPERTY:base,INTERFACE_INCLUDE_DIRECTORIES>)

# The ways in which a program's calls can reach the allocator.
foreach(linking bound lazy lending sanitized)
  add_executable(freeing_${linking} freeing_program.cpp)
  target_compile_options(freeing_${linking} PRIVATE -O0 -fplt)
  set_target_properties(freeing_${linking} PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(freeing_${linking} PRIVATE stand_in_cuda Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
add_library(freeing_plugin MODULE freeing_plugin.cpp)
target_compile_options(freeing_plugin PRIVATE -fplt)
target_link_options(freeing_lazy PRIVATE LINKER:-z,lazy)
target_compile_definitions(freeing_lending PRIVATE TAKES_ADDRESS)
target_compile_options(freeing_lending PRIVATE -fno-pic)
add_library(pointing_plugin MODULE freeing_plugin.cpp)
target_compile_definitions(pointing_plugin PRIVATE TAKES_ADDRESS)
target_link_options(freeing_lending PRIVATE -no-pie)
set_target_properties(freeing_lending PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(freeing_sanitized PRIVATE -fsanitize=address)
target_link_options(freeing_sanitized PRIVATE -fsanitize=address)

find_package(GTest CONFIG REQUIRED)
add_executable(gtest_program gtest_program.cpp)
target_link_libraries(gtest_program PRIVATE scenarios GTest::gtest)
add_executable(own_gtest_program own_gtest_program.cpp)
target_link_libraries(own_gtest_program PRIVATE scenarios)

# Alike but for their names and the size of a frame, so that one can take the other's addresses.
foreach(size 256 512)
  add_library(plugin_${size} MODULE plugin.cpp)
  target_compile_definitions(plugin_${size} PRIVATE ENTRY=plugin_${size} FRAME_BYTES=${size})
  target_compile_options(plugin_${size} PRIVATE -O1 -fomit-frame-pointer)
endforeach()

add_library(stand_in_nccl SHARED nccl.cpp)
target_compile_options(stand_in_nccl PRIVATE -O0)
target_link_libraries(stand_in_nccl PRIVATE stand_in_cuda)
set_target_properties(stand_in_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2)
add_library(trainer MODULE trainer.cpp)
target_link_libraries(trainer PRIVATE stand_in_nccl)

add_library(stream_checker MODULE other_tool.cpp)
target_compile_definitions(stream_checker PRIVATE SUBSCRIBE=sanitizerSubscribe)
add_library(profiler MODULE other_tool.cpp)
target_compile_definitions(profiler PRIVATE SUBSCRIBE=cuptiSubscribe)

find_package(Java REQUIRED COMPONENTS Development)
find_path(jni_headers jni.h REQUIRED HINTS $ENV{JAVA_HOME}/include NO_CMAKE_FIND_ROOT_PATH)

# It has its own copy of the scenarios, so that the frames of a launch lie in the file that gets deleted.
add_library(stand_in_jni MODULE jni.cpp scenarios.cpp)
target_include_directories(stand_in_jni SYSTEM PRIVATE ${jni_headers} ${jni_headers}/linux)
target_link_libraries(stand_in_jni PRIVATE stand_in_cuda Threads::Threads)

add_custom_command(OUTPUT stand_in.jar DEPENDS Job.java stand_in_jni VERBATIM
  COMMAND ${Java_JAVAC_EXECUTABLE} -g -Xlint:all -d classes ${CMAKE_CURRENT_SOURCE_DIR}/Job.java
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:stand_in_jni> classes/standin
  COMMAND ${Java_JAR_EXECUTABLE} --create --file stand_in.jar --main-class standin.Job -C classes .)

add_custom_target(stand_in ALL DEPENDS stand_in.jar)
add_dependencies(stand_in stand_in_cupti stand_in_program full_disk awkward_program nvtx_program plugin_256 plugin_512
  stream_checker profiler)
add_dependencies(stand_in gtest_program own_gtest_program trainer)
add_dependencies(stand_in freeing_bound freeing_lazy freeing_lending freeing_sanitized freeing_plugin pointing_plugin)

find_path(CULPRIT_JDK jmods/java.base.jmod REQUIRED NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH
  PATHS $ENV{CONDA_PREFIX}/lib/jvm $ENV{JAVA_HOME} DOC "The JDK that builds the Java sample")

# culprit_jar(JAR SOURCES FILE... [USES JAR])
function(culprit_jar jar)
  cmake_parse_arguments(jar "" USES SOURCES ${ARGN})
  cmake_path(GET jar STEM name)
  list(TRANSFORM jar_SOURCES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  add_custom_command(OUTPUT ${jar} DEPENDS ${jar_SOURCES} ${jar_USES} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${name}.classes
    COMMAND ${CULPRIT_JDK}/bin/javac -Xlint:all -Werror -cp .:${jar_USES} -d ${name}.classes ${jar_SOURCES}
    COMMAND ${CULPRIT_JDK}/bin/jar --create --file ${jar} -C ${name}.classes .)
endfunction()

add_library(executor MODULE executor.cu)
set_target_properties(executor PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${built_samples} CUDA_RUNTIME_LIBRARY Static)
target_include_directories(executor PRIVATE ..)
target_include_directories(executor SYSTEM PRIVATE ${CULPRIT_JDK}/include ${CULPRIT_JDK}/include/linux)
target_compile_options(executor PRIVATE ${host_options} --default-stream=per-thread)
target_link_options(executor PRIVATE LINKER:--build-id)

culprit_jar(${built_samples}/executor.jar SOURCES Executor.java Gpu.java)
culprit_sample_source(Executor.java)

# A runtime small enough to travel with the tests, to a machine that has no Java.
set(runtime ${built_samples}/jre)
add_custom_command(OUTPUT ${runtime}/release VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${runtime}
  COMMAND ${CULPRIT_JDK}/bin/jlink --add-modules java.base --output ${runtime} --compress 2 --no-header-files
    --no-man-pages --strip-java-debug-attributes --strip-native-debug-symbols objcopy=${CMAKE_OBJCOPY})

add_custom_target(jvm_sample ALL DEPENDS ${built_samples}/executor.jar ${runtime}/release)
add_dependencies(jvm_sample executor)
add_dependencies(samples jvm_sample)

install(FILES $<TARGET_FILE:executor> ${built_samples}/executor.jar ${as_installed_sample})
install(DIRECTORY ${runtime} USE_SOURCE_PERMISSIONS ${as_installed_sample})

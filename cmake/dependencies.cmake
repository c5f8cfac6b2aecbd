find_package(Threads REQUIRED)
find_package(CUDAToolkit 13.1 REQUIRED)
find_package(CapnProto CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

function(culprit_import target library header)
  find_library(${library}_path ${library} REQUIRED)
  find_path(${library}_headers ${header} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES
    IMPORTED_LOCATION ${${library}_path} INTERFACE_INCLUDE_DIRECTORIES ${${library}_headers})
endfunction()

culprit_import(shared::dw libdw.so elfutils/libdwfl.h)
culprit_import(shared::elf libelf.so libelf.h)
culprit_import(shared::unwind libunwind.so libunwind.h)

# The recorder lives in other people's processes, so what it uses is linked in and hidden.
culprit_import(static::capnp libcapnp.a capnp/message.h)
culprit_import(static::kj libkj.a kj/common.h)
culprit_import(static::zstd libzstd.a zstd.h)
target_link_libraries(static::capnp INTERFACE static::kj Threads::Threads)
find_path(xxhash_include xxhash.h REQUIRED)
add_library(xxhash_headers INTERFACE IMPORTED)
target_include_directories(xxhash_headers INTERFACE ${xxhash_include})

# The driver and CUPTI are loaded at run time: only their headers are needed here.
find_path(cupti_headers cupti.h REQUIRED
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include)
add_library(cuda_headers INTERFACE IMPORTED)
target_include_directories(cuda_headers INTERFACE ${CUDAToolkit_INCLUDE_DIRS} ${cupti_headers})

# The same for the JVM, whose frames the recorder reads where the program has one.
find_path(jvm_include jvmti.h REQUIRED HINTS $ENV{JAVA_HOME}/include NO_CMAKE_FIND_ROOT_PATH)
add_library(jvm_headers INTERFACE IMPORTED)
target_include_directories(jvm_headers INTERFACE ${jvm_include} ${jvm_include}/linux)

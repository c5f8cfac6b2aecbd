find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(CUDAToolkit 13.1 REQUIRED)
find_package(CapnProto CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(libunwind REQUIRED IMPORTED_TARGET libunwind)

# The recorder lives in other people's processes, so what it uses is linked in and hidden.
foreach(name capnp kj zstd xxhash)
  find_library(${name}_archive lib${name}.a REQUIRED)
  add_library(static::${name} STATIC IMPORTED)
  set_target_properties(static::${name} PROPERTIES IMPORTED_LOCATION ${${name}_archive})
endforeach()
find_path(zstd_headers zstd.h REQUIRED)
find_path(xxhash_headers xxhash.h REQUIRED)
target_include_directories(static::capnp INTERFACE ${CAPNP_INCLUDE_DIRECTORY})
target_include_directories(static::zstd INTERFACE ${zstd_headers})
target_include_directories(static::xxhash INTERFACE ${xxhash_headers})
target_link_libraries(static::capnp INTERFACE static::kj Threads::Threads)

# The driver and CUPTI are loaded at run time: only their headers are needed here.
find_path(cupti_headers cupti.h REQUIRED
  HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include)
add_library(cuda_headers INTERFACE IMPORTED)
target_include_directories(cuda_headers INTERFACE ${CUDAToolkit_INCLUDE_DIRS} ${cupti_headers})

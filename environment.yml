# Everything that builds, tests and lints culprit. `./dev` installs it with micromamba.
name: culprit
channels:
  - conda-forge
dependencies:
  # The old sysroot lets the recorder load on any Linux with glibc 2.28, such as Rocky 8.
  - gxx_linux-64=13
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - make  # GCC runs link-time optimisation in parallel through it
  - pkg-config
  - patchelf
  - cuda-version=13.1
  - cuda-nvcc
  - cuda-cupti-dev
  - cuda-sanitizer-api
  - cuda-cudart-dev
  - cuda-cudart-static
  - cuda-driver-dev
  - cuda-nvtx-dev
  - cuda-nvml-dev
  - cuda-profiler-api
  - openjdk=17  # The recorder needs its headers, and the tests a JVM.
  - capnproto
  - libunwind
  - elfutils
  - zstd-static
  - xxhash
  - cli11
  - nlohmann_json
  - gtest
  - gmock
  - clang-format=22.1
  - clang-tools=22.1
  - clangxx=22.1  # Builds the fuzzers, and holds the built-in headers that clang-tidy parses.
  - compiler-rt=22.1  # libFuzzer and the sanitizers.
  - python=3.12
  - pytest
  - ruff
  - mypy
  - shellcheck
  - hatchling  # Builds the wheel.
  - pip
  # For the sample that works in cuDF's manner.
  - pip:
      - librmm-cu13==26.10.*

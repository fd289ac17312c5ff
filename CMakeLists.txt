cmake_minimum_required(VERSION 3.20)

# Few Windows machines have Clang, so pip brings the one in Zig, with its linker and libraries.
if(SKBUILD AND (CMAKE_HOST_WIN32 OR CMAKE_SYSTEM_NAME STREQUAL "Windows") AND NOT CMAKE_CXX_COMPILER)
  execute_process(COMMAND "${Python_EXECUTABLE}" -X utf8 -c "import ziglang; print(*ziglang.__path__)"
    OUTPUT_VARIABLE ziglang OUTPUT_STRIP_TRAILING_WHITESPACE ENCODING UTF-8 ERROR_QUIET)
  find_program(zig zig HINTS "${ziglang}")
  if(NOT zig)
    message(FATAL_ERROR "emgp is built with the Clang in Zig. Install it: pip install ziglang")
  endif()
  # Left to itself, Zig compiles for this machine's own processor, and for a debugger.
  set(CMAKE_CXX_COMPILER "${zig}" c++ --target=x86_64-windows-gnu -g0)
endif()

project(emgp LANGUAGES CXX)
# MSVC lacks the kernels' vector types, and GCC for Windows misaligns them on the stack.
if(WIN32 AND (MSVC OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang"))
  message(FATAL_ERROR "${CMAKE_CXX_COMPILER} cannot build emgp for Windows. "
    "Run 'pip install .' with no compiler named, and it fetches Clang by itself.")
endif()

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
include(cpp/runtime.cmake)

option(EMGP_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
if(EMGP_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
pybind11_add_module(_native NO_EXTRAS ${bindings})
target_compile_options(_native PRIVATE -Wall -Wextra)
set_target_properties(_native PROPERTIES UNITY_BUILD ON)  # compiles pybind11 once, not for each file

emgp_runtime(baseline baseline)
target_link_libraries(_native PRIVATE baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  emgp_runtime(avx2 avx2 -mavx2 -mfma)
  if(EMGP_SANITIZE)  # sixteen lanes out of AVX2, so that any machine checks that width
    emgp_runtime(avx512 avx512 -mavx2 -mfma -DEMGP_LANES=16 -Wno-psabi)
    target_compile_definitions(_native PRIVATE EMGP_EMULATED_AVX512)
    foreach(target IN ITEMS avx2 avx512)  # this header takes longer than most operations
      target_precompile_headers(${target} PRIVATE <immintrin.h>)
    endforeach()
  else()
    emgp_runtime(avx512 avx512 -mavx512f -mavx512vl -mavx512dq -mfma)
    if(zig)  # which leaves the registers of 512 bits off
      target_compile_options(avx512 PRIVATE -mevex512)
    endif()
  endif()
  target_link_libraries(_native PRIVATE avx2 avx512)
  target_compile_definitions(_native PRIVATE EMGP_X86_DISPATCH)
endif()

foreach(target IN ITEMS baseline avx2 avx512)  # only the host trains
  if(TARGET ${target})
    target_sources(${target} PRIVATE cpp/training/gradients.cpp)
  endif()
endforeach()
if(EMGP_SANITIZE)  # optimising its unrolled loops with their checks takes minutes
  set_source_files_properties(cpp/training/gradients.cpp PROPERTIES
    COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
endif()

install(TARGETS _native DESTINATION emgp)
# `emgp export` hands these sources on.
install(DIRECTORY cpp DESTINATION emgp PATTERN bindings EXCLUDE PATTERN training EXCLUDE)
install(FILES LICENSE DESTINATION emgp/cpp/device)

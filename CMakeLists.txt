cmake_minimum_required(VERSION 3.20)
project(splinefast LANGUAGES CXX)

option(SPLINEFAST_PYTHON "Build the Python extension" OFF)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "The kernels use vector extensions that MSVC lacks. Add \"C++ Clang tools for "
    "Windows\" in the Visual Studio Installer, and pass -T ClangCL to CMake. With another Clang, "
    "set CMAKE_GENERATOR=Ninja and CXX=clang++.")
elseif(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR "On Windows, GCC can misalign AVX values on the stack, and crash (GCC bug "
    "54412). Install Clang, and set CXX=clang++.")
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(Threads REQUIRED)

# clang-cl ignores or misreads GCC's flags, unless each has this prefix.
if(MSVC)
  set(flag_prefix /clang:)
endif()

# Error-free transformations need every operation rounded as written, so fusing is explicit.
set(flags -ffp-contract=off -fno-math-errno -Wall -Wextra)
list(TRANSFORM flags PREPEND "${flag_prefix}")
add_compile_options(${flags})

if(WIN32)
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN)
endif()
# Python for Windows brings no C++ library, and another package may have loaded an older one.
if(SPLINEFAST_PYTHON AND WIN32)
  set(CMAKE_MSVC_RUNTIME_LIBRARY MultiThreaded)
  if(MINGW)
    add_link_options(-static)
  endif()
endif()

file(GLOB sources CONFIGURE_DEPENDS cpp/*/*.cpp)
file(GLOB vector_sources CONFIGURE_DEPENDS cpp/*/*.simd.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM sources ${vector_sources} ${binding_sources})

add_library(splinefast_kernels STATIC ${sources})
add_library(splinefast::kernels ALIAS splinefast_kernels)
target_compile_features(splinefast_kernels PUBLIC cxx_std_20)
target_include_directories(splinefast_kernels PUBLIC cpp)
target_link_libraries(splinefast_kernels PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

# Compiles every *.simd.cpp once more, with the given flags. See cpp/core/dispatch.hpp.
function(add_instruction_set name)
  add_library(splinefast_${name} OBJECT ${vector_sources})
  target_compile_features(splinefast_${name} PRIVATE cxx_std_20)
  target_include_directories(splinefast_${name} PRIVATE cpp)
  target_compile_definitions(splinefast_${name} PRIVATE SPLINEFAST_SET=${name})
  list(TRANSFORM ARGN PREPEND "${flag_prefix}" OUTPUT_VARIABLE flags)
  target_compile_options(splinefast_${name} PRIVATE ${flags})
  target_sources(splinefast_kernels PRIVATE $<TARGET_OBJECTS:splinefast_${name}>)
endfunction()

add_instruction_set(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" SPLINEFAST_X86)
if(SPLINEFAST_X86)
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
endif()

if(SPLINEFAST_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  # NO_EXTRAS leaves out link-time optimisation, which could mix the instruction sets.
  pybind11_add_module(_splinefast NO_EXTRAS ${binding_sources})
  target_link_libraries(_splinefast PRIVATE splinefast::kernels)
  install(TARGETS _splinefast DESTINATION splinefast)
endif()

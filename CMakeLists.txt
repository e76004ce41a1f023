cmake_minimum_required(VERSION 3.20)
project(splinefast LANGUAGES CXX)

option(SPLINEFAST_PYTHON "Build the Python extension" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(Threads REQUIRED)

# Error-free transformations need every operation rounded as written, so fusing is explicit.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra)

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
  target_compile_options(splinefast_${name} PRIVATE ${ARGN})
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

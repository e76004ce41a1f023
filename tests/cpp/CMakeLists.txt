cmake_minimum_required(VERSION 3.20)
project(kernel_results LANGUAGES CXX)

add_subdirectory(../.. splinefast)
add_executable(kernel_results kernel_results.cpp)
target_link_libraries(kernel_results PRIVATE splinefast::kernels)

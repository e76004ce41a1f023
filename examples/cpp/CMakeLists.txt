cmake_minimum_required(VERSION 3.20)
project(spline_example LANGUAGES CXX)

add_subdirectory(../.. splinefast)
add_executable(fit_spline fit_spline.cpp)
target_link_libraries(fit_spline PRIVATE splinefast::kernels)

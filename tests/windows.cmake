# Cross-compiles for Windows with Clang and the libraries of MinGW-w64. See windows.sh.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
find_program(CMAKE_CXX_COMPILER NAMES clang++-19 clang++ REQUIRED)
set(CMAKE_CXX_COMPILER_TARGET x86_64-w64-mingw32)

# Clang does not find Debian's libstdc++ for Windows, as its folder is named for the thread model.
execute_process(COMMAND x86_64-w64-mingw32-g++-posix -print-libgcc-file-name
  OUTPUT_VARIABLE libgcc COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET libgcc PARENT_PATH libraries)
set(headers ${libraries}/include/c++)
set(CMAKE_CXX_FLAGS_INIT "-nostdinc++ -isystem ${headers} -isystem ${headers}/x86_64-w64-mingw32")
# GCC built that library, so std::call_once needs GCC's kind of thread-local storage.
string(APPEND CMAKE_CXX_FLAGS_INIT " -femulated-tls")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-fuse-ld=lld -L${libraries} -pthread")
set(CMAKE_MODULE_LINKER_FLAGS_INIT ${CMAKE_EXE_LINKER_FLAGS_INIT})

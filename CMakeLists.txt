cmake_minimum_required(VERSION 3.21)
project(lsq VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Least squares and local regression on Eigen")

option(LSQ_BUILD_EXAMPLES "Build the examples and fit_csv" ${PROJECT_IS_TOP_LEVEL})
option(LSQ_BUILD_TESTS "Build the tests, which need Catch2 v2 or v3" OFF)
option(LSQ_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(LSQ_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
include(GNUInstallDirs)

# No version here: any would reject either Eigen 3.4 or 5. The headers check the minimum.
if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 REQUIRED NO_MODULE)
endif()

add_library(lsq INTERFACE)
add_library(lsq::lsq ALIAS lsq)
target_compile_features(lsq INTERFACE cxx_std_20)
# The headers are in UTF-8, which MSVC would otherwise read in the machine's code page.
target_compile_options(lsq INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,MSVC>:/utf-8>)
target_link_libraries(lsq INTERFACE Eigen3::Eigen)
target_include_directories(lsq INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# lsq::compiled is built in the user's own build, with their compiler, so the package repeats this.
set(compiled_target [[
if(NOT TARGET lsq::compiled)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/lsq_compiled.cpp CONTENT "#include <lsq/src.hpp>\n")
  add_library(lsq_compiled STATIC EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/lsq_compiled.cpp)
  add_library(lsq::compiled ALIAS lsq_compiled)
  set_target_properties(lsq_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(lsq_compiled PUBLIC lsq::lsq)
  target_compile_definitions(lsq_compiled PUBLIC LSQ_COMPILED)
  if(NOT MSVC) # which refuses /O2 beside the checks of a Debug build
    target_compile_options(lsq_compiled PRIVATE -O2)
  endif()
endif()
]])
cmake_language(EVAL CODE "${compiled_target}")

if(LSQ_INSTALL)
  include(CMakePackageConfigHelpers)
  set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/lsq)
  file(CONFIGURE OUTPUT lsqConfig.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
if(NOT TARGET Eigen3::Eigen)
  find_dependency(Eigen3 NO_MODULE)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/lsqTargets.cmake")
@compiled_target@]])
  write_basic_package_version_file(lsqConfigVersion.cmake
    COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
  install(TARGETS lsq EXPORT lsqTargets)
  install(EXPORT lsqTargets NAMESPACE lsq:: DESTINATION ${package_dir})
  install(FILES ${PROJECT_BINARY_DIR}/lsqConfig.cmake ${PROJECT_BINARY_DIR}/lsqConfigVersion.cmake
    DESTINATION ${package_dir})
  install(DIRECTORY include/lsq TYPE INCLUDE)
  install(FILES LICENSE TYPE DOC)
endif()

if(LSQ_BUILD_BENCHMARKS)
  add_subdirectory(tests/benchmarks)
endif()
if(LSQ_BUILD_EXAMPLES OR LSQ_BUILD_TESTS)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(LSQ_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(LSQ_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

find_package(Catch2 REQUIRED)
find_package(OpenMP QUIET)
find_package(Threads REQUIRED)

add_library(test_support INTERFACE)
target_link_libraries(test_support INTERFACE lsq::lsq)
target_include_directories(test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support INTERFACE
  LSQ_TEST_REFERENCE="${CMAKE_CURRENT_SOURCE_DIR}/reference")
target_compile_options(test_support INTERFACE -Wall -Wextra -Wpedantic -Wshadow -Wconversion)

if(NOT TARGET Catch2::Catch2WithMain) # v2 may be packaged without it
  file(CONFIGURE OUTPUT main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(catch_main STATIC ${CMAKE_CURRENT_BINARY_DIR}/main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
  add_library(Catch2::Catch2WithMain ALIAS catch_main)
endif()

# The oracles' arithmetic is not under test, and would take half the time of a sanitized run.
add_library(test_big STATIC support/big.cpp)
target_link_libraries(test_big PRIVATE test_support)
target_compile_options(test_big PRIVATE -O2 -fno-sanitize=all)

# The files of a suite are compiled as one, so that they share the instances of the templates.
function(add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "FILTER" "SOURCES")
  add_executable(test_${name} ${suite_SOURCES})
  set_target_properties(test_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(test_${name} PRIVATE test_support test_big Catch2::Catch2WithMain)
  add_test(NAME ${name} COMMAND test_${name} ${suite_FILTER})
endfunction()

if(LSQ_ONE_SUITE) # less work in all, as each solver is compiled once, but for one core
  file(GLOB sources CONFIGURE_DEPENDS basis/*.cpp detail/*.cpp global/*.cpp local/*.cpp)
  add_suite(all SOURCES ${sources})
  add_test(NAME nist COMMAND test_all [nist])
else()
  foreach(name basis detail global local)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
    add_suite(${name} SOURCES ${sources})
    target_link_libraries(test_${name} PRIVATE lsq::compiled)
  endforeach()
  add_test(NAME nist COMMAND test_global [nist])
endif()
set_tests_properties(nist PROPERTIES SKIP_REGULAR_EXPRESSION "LSQ_NIST is not set")

add_suite(threads SOURCES threads/global.cpp threads/local.cpp)
target_link_libraries(test_threads PRIVATE
  Threads::Threads $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

# Every file with a case that is tagged [fast-math].
file(GLOB candidates CONFIGURE_DEPENDS basis/*.cpp detail/*.cpp global/*.cpp local/*.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${candidates})
foreach(source IN LISTS candidates)
  file(STRINGS ${source} tagged REGEX "\\[fast-math\\]")
  if(tagged)
    list(APPEND fast_math_sources ${source})
  endif()
endforeach()
add_suite(fast_math FILTER "[fast-math]" SOURCES ${fast_math_sources})
target_compile_options(test_fast_math PRIVATE -Ofast -march=native
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>) # in its own AVX-512 header
target_link_options(test_fast_math PRIVATE -Ofast)

function(add_program name)
  add_executable(${name} programs/${name}.cpp)
  target_link_libraries(${name} PRIVATE test_support)
endfunction()

add_program(nist_digits)
target_link_libraries(nist_digits PRIVATE lsq::compiled)
add_program(no_heap)
target_compile_options(no_heap PRIVATE -fno-exceptions)
add_test(NAME no_heap COMMAND no_heap)

if(MPI_FOUND)
  add_program(mpi)
  target_link_libraries(mpi PRIVATE MPI::MPI_CXX lsq::compiled)
  set(four_local_ranks # for Open MPI: shared memory and the loopback interface only
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1)
  foreach(name mpi mpi_shards)
    if(TARGET ${name})
      add_test(NAME ${name}
        COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4 $<TARGET_FILE:${name}>)
      set_tests_properties(${name} PROPERTIES ENVIRONMENT "${four_local_ranks}" TIMEOUT 120)
    endif()
  endforeach()
endif()

# Tests that run the compiler or a program as a user would.
get_target_property(eigen_include Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
function(add_script name script)
  add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
    "CXX=${CMAKE_CXX_COMPILER};Eigen3_DIR=${Eigen3_DIR};EIGEN_INCLUDE=${eigen_include}")
endfunction()

foreach(way find_package add_subdirectory FetchContent include_path)
  add_script(consumer_${way} consumer/check ${way})
endforeach()
add_script(compile_errors compile_errors/check)
add_executable(write_c to_c/write.cpp)
target_link_libraries(write_c PRIVATE test_support lsq::compiled)
add_script(to_c to_c/check $<TARGET_FILE:write_c>)
if(TARGET fit_csv)
  add_script(fit_csv fit_csv/check $<TARGET_FILE:fit_csv>)
endif()

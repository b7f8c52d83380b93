# One program for each solver, from SOLVER*.cpp, built as a user would build it. Its peers, from
# SOLVER*_peers.cpp, are tuned for this CPU. Eigen's inline functions differ between the two sets
# of flags, so the peers stand in a shared library that shows only its BENCH_PEER functions.

find_library(LSQ_OPENBLAS openblas)
find_library(LSQ_LAPACKE lapacke)
if(LSQ_OPENBLAS AND LSQ_LAPACKE)
  add_compile_definitions(BENCH_HAS_LAPACK)
  set(lapack ${LSQ_OPENBLAS} ${LSQ_LAPACKE})
endif()
find_package(OpenMP QUIET)
add_compile_definitions(NDEBUG)
include_directories(..)

add_library(benchmark_harness OBJECT harness.cpp)
target_link_libraries(benchmark_harness PUBLIC lsq::lsq)
target_compile_options(benchmark_harness PUBLIC -O2)

foreach(solver global local)
  file(GLOB cases CONFIGURE_DEPENDS ${solver}*.cpp)
  file(GLOB peers CONFIGURE_DEPENDS ${solver}*_peers.cpp)
  list(FILTER cases EXCLUDE REGEX "_peers\\.cpp$")
  add_executable(benchmark_${solver} ${cases})
  target_link_libraries(benchmark_${solver} PRIVATE
    benchmark_harness $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
  if(peers)
    add_library(${solver}_peers SHARED ${peers})
    target_compile_options(${solver}_peers PRIVATE -O3 -march=native -fvisibility=hidden)
    target_link_options(${solver}_peers PRIVATE LINKER:-Bsymbolic)
    target_link_libraries(${solver}_peers PRIVATE Eigen3::Eigen ${lapack})
    target_compile_features(${solver}_peers PRIVATE cxx_std_20)
    target_link_libraries(benchmark_${solver} PRIVATE ${solver}_peers)
  endif()
endforeach()

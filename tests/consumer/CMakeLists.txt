# A user's project. `check` copies it out of the checkout and builds it in each WAY.
cmake_minimum_required(VERSION 3.21)
project(consumer CXX)

if(WAY STREQUAL "find_package")
  find_package(lsq 0.1 REQUIRED)
elseif(WAY STREQUAL "add_subdirectory")
  add_subdirectory(lsq)
else()
  include(FetchContent)
  FetchContent_Declare(lsq GIT_REPOSITORY file://${PROJECT_SOURCE_DIR}/lsq GIT_TAG v0)
  FetchContent_MakeAvailable(lsq)
endif()

add_executable(consumer main.cpp other.cpp)
target_link_libraries(consumer PRIVATE lsq::lsq)

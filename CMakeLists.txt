cmake_minimum_required(VERSION 3.22)
project(muster VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "A kube-scheduler extender for pod groups, queues and careful preemption")

include(cmake/Toolchain.cmake)
include(cmake/Layers.cmake)
include(cmake/Page.cmake)

add_subdirectory(src)
include(cmake/Packaging.cmake)

option(MUSTER_TESTS "Build the tests" OFF)
if(MUSTER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

option(MUSTER_FUZZ "Build the fuzzers; needs Clang" OFF)
if(MUSTER_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

option(MUSTER_BENCH "Build the benchmark" OFF)
if(MUSTER_BENCH)
  add_subdirectory(tests/bench)
endif()

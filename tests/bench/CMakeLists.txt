find_package(Boost 1.81 REQUIRED COMPONENTS json)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(muster_bench ${sources})
target_include_directories(muster_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(muster_bench PRIVATE
  muster_kube muster_views Boost::json OpenSSL::SSL spdlog::spdlog CLI11::CLI11)

add_custom_target(benchmarks)
add_dependencies(benchmarks muster_bench muster)

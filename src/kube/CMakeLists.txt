find_package(Boost 1.81 REQUIRED COMPONENTS json url)
find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)

muster_layer(kube
  PUBLIC muster_sim muster_codec fmt::fmt
  PRIVATE Boost::json Boost::url OpenSSL::SSL spdlog::spdlog Threads::Threads yaml-cpp)
target_compile_definitions(muster_kube PUBLIC MUSTER_VERSION="${PROJECT_VERSION}")

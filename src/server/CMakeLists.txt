find_package(Boost 1.81 REQUIRED COMPONENTS json url)
find_package(OpenSSL 3 REQUIRED)
find_package(prometheus-cpp REQUIRED)

muster_page_library(muster_page)
muster_layer(server
  PUBLIC muster_kube muster_views
  PRIVATE muster_page Boost::json Boost::url OpenSSL::SSL prometheus-cpp::core)

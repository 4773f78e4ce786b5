find_package(Boost 1.81 REQUIRED)

muster_layer(cache PUBLIC muster_model Boost::headers)
target_include_directories(muster_cache PRIVATE .)

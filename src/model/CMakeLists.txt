find_package(Boost 1.81 REQUIRED)

muster_layer(model PRIVATE Boost::headers)

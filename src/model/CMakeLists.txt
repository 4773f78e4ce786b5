find_package(Boost 1.81 REQUIRED)

muster_layer(model PUBLIC Boost::headers)

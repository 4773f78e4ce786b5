find_package(Boost 1.81 REQUIRED COMPONENTS json)

muster_unit_test(views muster_views Boost::json)
target_sources(views_test PRIVATE ../codec/support.cpp)

find_package(Boost 1.81 REQUIRED COMPONENTS json)
find_package(fmt REQUIRED)

muster_layer(views PUBLIC muster_core muster_codec PRIVATE Boost::json fmt::fmt)
# It reads the core's parts, and writes with the codec's tools. No other layer can reach either.
target_include_directories(muster_views PRIVATE . .. ../core)

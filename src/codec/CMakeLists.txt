find_package(Boost 1.81 REQUIRED COMPONENTS json)
find_package(fmt REQUIRED)
find_package(yaml-cpp REQUIRED)

find_library(CSV_LIBRARY csv REQUIRED)
find_path(CSV_HEADERS csv.h REQUIRED)

muster_layer(codec PUBLIC muster_model PRIVATE Boost::json fmt::fmt yaml-cpp ${CSV_LIBRARY})
target_include_directories(muster_codec SYSTEM PRIVATE ${CSV_HEADERS})

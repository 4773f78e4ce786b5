find_package(Boost 1.81 REQUIRED)
# Debian's RE2 has no CMake package. Newer ones have, and need it for Abseil.
find_package(re2 QUIET)
if(re2_FOUND)
  set(RE2_LIBRARY re2::re2)
else()
  find_library(RE2_LIBRARY re2 REQUIRED)
endif()

muster_layer(model PUBLIC Boost::headers PRIVATE ${RE2_LIBRARY})

# One library for each folder of src/, linked only to the layers and packages that it names.
function(muster_layer name)
  cmake_parse_arguments(LAYER "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(muster_${name} STATIC ${sources})
  target_include_directories(muster_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(muster_${name} PUBLIC ${LAYER_PUBLIC} PRIVATE ${LAYER_PRIVATE})
endfunction()

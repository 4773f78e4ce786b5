# Builds the files of web/ into a library, so that the binary serves its page with nothing beside it.
# This runs when CMake configures, and an edit of a file makes it configure again.
function(muster_page_library name)
  set(folder ${PROJECT_SOURCE_DIR}/web)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.html ${folder}/*.css ${folder}/*.js ${folder}/*.svg)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(entries "")
  foreach(file ${files})
    cmake_path(GET file FILENAME file_name)
    file(READ ${file} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${bytes}")
    string(APPEND entries "      {\"${file_name}\", \"${escaped}\"},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "page_files.hpp"

std::span<const muster::server::PageFile> muster::server::page_files() {
  static constexpr PageFile kFiles[] = {
@entries@  };
  return kFiles;
}
]])
  add_library(${name} STATIC ${source})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
endfunction()

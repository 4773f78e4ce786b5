#pragma once

#include <span>
#include <string_view>

namespace muster::server {

struct PageFile {
  std::string_view name;
  std::string_view text;
};

/// The files of web/, which cmake/Page.cmake builds in.
std::span<const PageFile> page_files();

}  // namespace muster::server

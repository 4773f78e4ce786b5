#include "muster/kube/files.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace muster::kube {

std::string read_file(const std::filesystem::path& path, std::string_view role) {
  std::ifstream file{path, std::ios::binary};
  std::string text;
  std::array<char, 16'384> block{};
  while (file.read(block.data(), block.size()) || file.gcount() > 0) {
    text.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (!file.eof()) {
    throw ConfigError{fmt::format("{} {}: {}; name a file that this user can read", role,
                                  path.string(), std::generic_category().message(errno))};
  }
  return text;
}

}  // namespace muster::kube

#include "view_files.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "page_files.hpp"

namespace muster::server {
namespace {

/// Behind `kubectl proxy` a script acts with the user's credentials. So only the page's own files
/// may run, and the browser refuses to make markup from any string.
constexpr std::string_view kPagePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

std::string_view media_type_of(std::string_view name) {
  return name.ends_with(".js")    ? "text/javascript; charset=utf-8"
         : name.ends_with(".css") ? "text/css; charset=utf-8"
         : name.ends_with(".svg") ? "image/svg+xml"
                                  : "text/html; charset=utf-8";
}

}  // namespace

Response view_file(const ViewRequest& request) {
  if (request.kind != ViewRequest::Kind::PageFile) {
    return {.body = request.kind == ViewRequest::Kind::Group ? views::encode_view_group()
                                                             : views::encode_view_resources()};
  }
  const bool home = request.query.name == "home";
  const std::span<const PageFile> files = page_files();
  const auto file =
      std::ranges::find(files, home ? "home.html" : request.query.name, &PageFile::name);
  if (file == files.end()) {
    return status_response(404, "there is no such page; the one page is home");
  }
  Response response{.content_type = media_type_of(file->name),
                    .body = std::string{file->text},
                    .headers = {{"Content-Security-Policy", std::string{kPagePolicy}},
                                {"Cache-Control", "no-cache"},
                                {"Referrer-Policy", "no-referrer"}}};
  if (home && request.at_page_path) {
    // From /ui, a relative link would lead to the root.
    boost::replace_all(response.body, "\"./", "\"/ui/pages/");
  }
  return response;
}

}  // namespace muster::server

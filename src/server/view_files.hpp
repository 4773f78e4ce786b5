#pragma once

#include "muster/server/view_request.hpp"

namespace muster::server {

/// The answers that are the same for every caller: discovery, and the files of the page.
Response view_file(const ViewRequest& request);

}  // namespace muster::server

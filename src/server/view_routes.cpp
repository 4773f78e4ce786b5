#include "view_routes.hpp"

#include <fmt/format.h>

#include "muster/model/duration.hpp"

namespace muster::server {
namespace {

/// Of the other namespaces that one answer would name, this many are asked about.
constexpr std::size_t kMostNamespacesReviewed = 16;

codec::Permission listing_jobs_in(std::string ns) {
  return {.verb = "list", .resource = name_of(views::ViewResource::Jobs), .ns = std::move(ns)};
}

codec::Permission permission_for(const views::ViewQuery& query) {
  return {.verb = query.name.empty() ? "list" : "get",
          .resource = name_of(query.resource),
          .ns = query.ns,
          .name = query.name};
}

Response forbidden(const codec::User& user, const codec::Permission& permission) {
  return status_response(
      403,
      fmt::format("user \"{}\" cannot {} {} {}", user.name, permission.verb, permission.resource,
                  permission.ns.empty() ? "at the cluster scope"
                                        : "in the namespace \"" + permission.ns + "\""));
}

Response found_or_missing(std::optional<std::string> found, const views::ViewQuery& query) {
  return found ? Response{.body = std::move(*found)}
               : status_response(404, fmt::format("{}.{} \"{}\" not found", name_of(query.resource),
                                                  codec::kViewsGroup, query.name));
}

/// kubectl prints it, and the page shows it. Empty if the answer can be relied on.
std::string caveat_of(const kube::Standing& standing, Time now) {
  if (!standing.leading) {
    return "Muster's leader cannot be reached, so reasons and start times may be wrong";
  }
  return standing.stale
             ? fmt::format("Muster lost its watch of the cluster {} ago, so this may be that old",
                           format_duration(
                               std::chrono::ceil<std::chrono::seconds>(now - standing.stale_since)))
             : "";
}

}  // namespace

struct ViewRoutes::Answering {
  ExchangePtr exchange;
  Reply reply;
  std::shared_ptr<const ViewRequest> request;
  VisibleNamespaces visible{false};
  bool widened = false;
  OverviewKeeper::OverviewPtr overview;
  std::shared_ptr<const PodView> explained;
};

ViewRoutes::ViewRoutes(Loop& loop, CoreRunner& runner, Certificates& certificates,
                       const ServiceOptions& options)
    : loop_(loop), runner_(runner), keeper_(loop, runner) {
  kube::ApiServer* server = runner.source().api_server();
  if (options.views && server != nullptr) {
    delegate_.emplace(loop, *server, certificates, stop_.get_token());
    relay_.emplace(
        loop, *server, certificates,
        Relay::Options{.pod_namespace = options.replica_namespace, .port = options.listen.port},
        stop_.get_token());
  }
}

void ViewRoutes::start() {
  if (delegate_) {
    delegate_->follow_front_proxy();
  }
}

void ViewRoutes::answer(const ExchangePtr& exchange, Reply reply) {
  if (exchange->call.route == Route::Jobs) {
    list_jobs(exchange, std::move(reply));
    return;
  }
  const auto answering = std::make_shared<Answering>(
      Answering{.exchange = exchange, .reply = std::move(reply), .request = exchange->call.view});
  if (exchange->call.route == Route::Relay) {
    run_step(
        loop_, std::nullopt, exchange,
        [&] { return parse_view_request(codec::decode_relayed(exchange->body)); },
        [this, answering](std::variant<ViewRequest, Response> parsed) {
          if (auto* request = std::get_if<ViewRequest>(&parsed)) {
            answering->request = std::make_shared<const ViewRequest>(std::move(*request));
            authorize(answering);
          } else {
            answering->reply(std::move(std::get<Response>(parsed)));
          }
        });
    return;
  }
  const kube::Standing& standing = runner_.source().standing();
  if (!relay_ || standing.leading || standing.leader.empty()) {
    authorize(answering);
    return;
  }
  relay_->ask(standing.leader, answering->request->asked,
              [this, answering](std::optional<Response> leaders) {
                if (leaders) {
                  leaders->headers.emplace_back("Cache-Control", "no-store");
                  answering->reply(std::move(*leaders));
                } else {
                  authorize(answering);
                }
              });
}

void ViewRoutes::list_jobs(const ExchangePtr& exchange, Reply reply) {
  keeper_.read([this, exchange, reply = std::move(reply)](const auto& overview) {
    const views::Format format = exchange->call.format;
    run_step(
        loop_, Loop::Worker::Views, exchange,
        [overview, format] { return views::encode_job_list(*overview, format); },
        [reply, format](std::string text) {
          reply({.content_type = format == views::Format::Text ? kText : kJson,
                 .body = std::move(text)});
        });
  });
}

void ViewRoutes::authorize(const AnsweringPtr& answering) {
  const std::optional<codec::User>& user = answering->request->asked.user;
  if (!user) {
    answering->visible = VisibleNamespaces{true};
    read(answering);
    return;
  }
  const codec::Permission needed = permission_for(answering->request->query);
  delegate_->review(*user, {needed, listing_jobs_in("")},
                    [this, answering, needed](const Delegate::Rulings& rulings) {
                      if (!rulings) {
                        answering->reply(status_response(
                            503, "Muster could not check your rights; its log says why"));
                      } else if (!rulings->front()) {
                        answering->reply(forbidden(*answering->request->asked.user, needed));
                      } else {
                        answering->visible = VisibleNamespaces{rulings->back()};
                        read(answering);
                      }
                    });
}

void ViewRoutes::read_usage(const AnsweringPtr& answering) {
  run_step(
      loop_, Loop::Worker::Views, answering->exchange,
      [stored = runner_.read([](const Core& core, Time) { return core.stored_usage(); }),
       request = answering->request, now = runner_.now()] {
        return found_or_missing(views::encode_usage_view(stored, request->query, now),
                                request->query);
      },
      [this, answering](Response response) { finish(answering, std::move(response)); });
}

void ViewRoutes::read(const AnsweringPtr& answering) {
  if (answering->request->query.resource == views::ViewResource::Usage) {
    read_usage(answering);
    return;
  }
  keeper_.read([this, answering](const OverviewKeeper::OverviewPtr& overview) {
    answering->overview = overview;
    const views::ViewQuery& query = answering->request->query;
    const JobView* job = query.resource == views::ViewResource::Jobs && !query.table
                             ? overview->find_job(query.ns, query.name)
                             : nullptr;
    if (job == nullptr || job->waiting_pod.empty()) {
      encode(answering);
      return;
    }
    keeper_.explain(job->ns, job->waiting_pod,
                    [this, answering](std::shared_ptr<const PodView> explained) {
                      answering->explained = std::move(explained);
                      encode(answering);
                    });
  });
}

void ViewRoutes::encode(const AnsweringPtr& answering) {
  using Encoded = std::pair<Response, VisibleNamespaces>;
  run_step(
      loop_, Loop::Worker::Views, answering->exchange,
      [overview = answering->overview, request = answering->request,
       explained = answering->explained, visible = answering->visible]() mutable {
        Response response = found_or_missing(
            views::encode_view(*overview, request->query, explained.get(), visible),
            request->query);
        return Encoded{std::move(response), std::move(visible)};
      },
      [this, answering](Encoded encoded) {
        if (encoded.second.withheld().empty() || std::exchange(answering->widened, true)) {
          finish(answering, std::move(encoded.first));
        } else {
          widen(answering, encoded.second);
        }
      });
}

void ViewRoutes::widen(const AnsweringPtr& answering, const VisibleNamespaces& used) {
  std::vector<codec::Permission> permissions;
  for (const std::string& ns : used.withheld()) {
    if (permissions.size() < kMostNamespacesReviewed) {
      permissions.push_back(listing_jobs_in(ns));
    }
  }
  delegate_->review(*answering->request->asked.user, permissions,
                    [this, answering, permissions](const Delegate::Rulings& rulings) {
                      for (std::size_t i = 0; rulings && i < permissions.size(); ++i) {
                        if ((*rulings)[i]) {
                          answering->visible.allow(permissions[i].ns);
                        }
                      }
                      encode(answering);
                    });
}

void ViewRoutes::finish(const AnsweringPtr& answering, Response response) {
  response.headers.emplace_back("Cache-Control", "no-store");
  if (const std::string caveat = caveat_of(runner_.source().standing(), runner_.now());
      !caveat.empty()) {
    response.headers.emplace_back("Warning", fmt::format("299 - \"{}\"", caveat));
  }
  answering->reply(std::move(response));
}

}  // namespace muster::server

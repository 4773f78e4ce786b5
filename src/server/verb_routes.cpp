#include "verb_routes.hpp"

#include "muster/codec/webhook.hpp"

namespace muster::server {
namespace {

/// Above a request with 5,000 node names, and about a millisecond of decoding.
constexpr std::size_t kLargeVerb = 512 * limits::kKiB;
/// Lower, since anyone can send one.
constexpr std::size_t kLargeReview = 32 * limits::kKiB;

std::optional<Loop::Worker> worker_for(const Exchange& exchange) {
  return exchange.body.size() > kLargeVerb ? std::optional{Loop::Worker::LargeVerbs} : std::nullopt;
}

/// Work that takes the body, and frees it once it is decoded.
template <typename Decoded>
auto decoding(Exchange& exchange, Decoded (*decode)(std::string_view)) {
  return [decode, body = std::move(exchange.body)]() mutable {
    const std::string text = std::move(body);
    return decode(text);
  };
}

/// Nothing if the caller may not claim, in which case it has been answered.
std::optional<Mode> permitted_mode(Exchange& exchange, const std::string& uid) {
  if (exchange.call.dry_run || uid.empty()) {
    return Mode::DryRun;
  }
  if (exchange.call.may_claim) {
    return Mode::Real;
  }
  exchange.respond(error_response(
      403,
      "only the certificate that --verb-client names may call verbs for real; add ?dryRun=true"));
  return std::nullopt;
}

}  // namespace

template <typename Answer>
void VerbRoutes::judge_nodes(const ExchangePtr& exchange, Judge<Answer> judge,
                             Encode<Answer> encode) {
  const auto worker = worker_for(*exchange);
  const auto judge_and_reply = [=, this](codec::NodesRequest request) {
    const std::optional<Mode> mode = permitted_mode(*exchange, request.pod.uid);
    if (!mode) {
      return;
    }
    Answer answer = runner_.change([&](Core& core, Time now) {
      return (core.*judge)(std::move(request.pod), request.nodes, *mode, now);
    });
    run_step(
        loop_, worker, exchange,
        [encode, request = std::move(request), answer = std::move(answer)] {
          return encode(request, answer);
        },
        [this, exchange](std::string text) { finish(*exchange, std::move(text)); });
  };
  run_step(loop_, worker, exchange, decoding(*exchange, codec::decode_nodes_request),
           judge_and_reply);
}

void VerbRoutes::filter(const ExchangePtr& exchange) {
  judge_nodes(exchange, &Core::filter, codec::encode_filter_reply);
}

void VerbRoutes::prioritize(const ExchangePtr& exchange) {
  judge_nodes(exchange, &Core::prioritize, codec::encode_prioritize_reply);
}

void VerbRoutes::preempt(const ExchangePtr& exchange) {
  const auto worker = worker_for(*exchange);
  run_step(loop_, worker, exchange, decoding(*exchange, codec::decode_preempt_request),
           [this, exchange](codec::PreemptRequest request) {
             if (const std::optional<Mode> mode = permitted_mode(*exchange, request.pod.uid)) {
               const PreemptAnswer answer = runner_.change([&](Core& core, Time now) {
                 return core.preempt(std::move(request.pod), request.offered, *mode, now);
               });
               finish(*exchange, codec::encode_preempt_reply(answer));
             }
           });
}

void VerbRoutes::bind(const ExchangePtr& exchange) {
  run_step(loop_, std::nullopt, exchange, decoding(*exchange, codec::decode_bind_request),
           [this, exchange](const BindRequest& request) {
             if (const std::optional<Mode> mode = permitted_mode(*exchange, request.pod.uid)) {
               pacer_.note_call(exchange->received);
               const CallId call = runner_.bind(
                   request, *mode,
                   [this, exchange](const std::string& error) { answer_bind(exchange, error); });
               exchange->on_hang_up = [this, call] { runner_.abandon_bind(call); };
             }
           });
}

void VerbRoutes::answer_bind(const ExchangePtr& exchange, const std::string& error) {
  const auto answer = [this, exchange, error] {
    finish(*exchange, codec::encode_bind_reply(error));
  };
  if (error.empty()) {
    pacer_.add(answer, Loop::Clock::now());
    watch_pacer();
  } else {
    answer();  // kube-scheduler keeps the pod's room until it hears
  }
}

void VerbRoutes::watch_pacer() {
  const auto due = pacer_.next_due();
  if (due && !std::exchange(pacer_watched_, true)) {
    loop_.post_after(std::chrono::ceil<Duration>(*due - Loop::Clock::now()), [this] {
      pacer_watched_ = false;
      pacer_.advance(Loop::Clock::now());
      watch_pacer();
    });
  }
}

void VerbRoutes::mutate(const ExchangePtr& exchange) {
  const auto worker =
      exchange->body.size() > kLargeReview ? std::optional{Loop::Worker::Reports} : std::nullopt;
  run_step(loop_, worker, exchange, decoding(*exchange, codec::decode_review),
           [this, exchange](const codec::Review& review) {
             if (!review.problem.empty()) {
               log::debug("leaving a new object as it is: {}", review.problem);
             }
             if (review.job) {
               const JobMutation mutation = runner_.read(
                   [&](const Core& core, Time) { return core.mutation_of(*review.job); });
               exchange->respond({.body = codec::encode_review_reply(review, mutation)});
               return;
             }
             const auto refusal = review.resized ? runner_.read([&](const Core& core, Time) {
               return core.refusal_of_resize(*review.resized);
             })
                                                 : std::nullopt;
             if (refusal) {
               exchange->respond({.body = codec::encode_review_denial(review, describe(*refusal))});
               return;
             }
             const PodMutation mutation = review.pod ? runner_.read([&](const Core& core, Time) {
               return core.mutation_of(*review.pod);
             })
                                                     : PodMutation{};
             exchange->respond({.body = codec::encode_review_reply(review, mutation)});
           });
}

void VerbRoutes::finish(Exchange& exchange, std::string reply) {
  metrics_.observe(exchange.call.route, Loop::Clock::now() - exchange.received);
  exchange.respond({.body = std::move(reply)});
}

}  // namespace muster::server

// From a selector's text to its terms.
#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "term.hpp"

namespace muster::cel {
namespace {

// Users write selectors, and each is run on every device of the cluster.
constexpr std::size_t kLongestExpression = std::size_t{10} * 1024;
constexpr int kMostOperands = 256;
constexpr int kDeepestNesting = 32;
constexpr int kMostPatterns = 8;
constexpr int kLargestPatternProgram = 1000;
constexpr std::int64_t kMostPatternBytes = std::int64_t{256} * 1024;

constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::string_view kWordLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

template <typename... Parts>
Term term_of(Term::Kind kind, Parts... parts) {
  Term term{.kind = kind};
  (term.parts.push_back(std::move(parts)), ...);
  return term;
}

Term text_term(std::string text) { return {.kind = Term::Kind::Text, .text = std::move(text)}; }

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text.front() >= '0' && text.front() <= '9';
}

/// Each method takes its piece off the front of the text. A failure empties the text, so that every
/// loop ends.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Term run() {
    Term root = choice();
    skip_blanks();
    return failed_ || !rest_.empty() ? Term{} : std::move(root);
  }

 private:
  using enum Term::Kind;

  Term fail() {
    failed_ = true;
    rest_ = {};
    return {};
  }

  void skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kBlanks), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_blanks();
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!take(token)) {
      fail();
    }
  }

  std::string_view next_word() {
    skip_blanks();
    return rest_.substr(0, rest_.find_first_not_of(kWordLetters));
  }

  std::string_view word() {
    const std::string_view found = next_word();
    rest_.remove_prefix(found.size());
    return found;
  }

  void count_operand() {
    if (++operands_ > kMostOperands) {
      fail();
    }
  }

  Term choice() {
    if (++depth_ > kDeepestNesting) {
      return fail();
    }
    Term term = chain(Or, "||", &Parser::conjunction);
    if (take("?")) {
      Term if_true = chain(Or, "||", &Parser::conjunction);
      expect(":");
      term = term_of(Choice, std::move(term), std::move(if_true), choice());
    }
    --depth_;
    return term;
  }

  Term conjunction() { return chain(And, "&&", &Parser::relation); }

  Term chain(Term::Kind kind, std::string_view sign, Term (Parser::*operand)()) {
    Term term = term_of(kind, (this->*operand)());
    while (take(sign)) {
      term.parts.push_back((this->*operand)());
    }
    return term.parts.size() == 1 ? std::move(term.parts.front()) : std::move(term);
  }

  Term relation() {
    Term left = arithmetic();
    while (true) {
      if (take("==")) {
        left = term_of(Equal, std::move(left), arithmetic());
      } else if (take("!=")) {
        left = term_of(Not, term_of(Equal, std::move(left), arithmetic()));
      } else if (take("<=")) {
        left = term_of(Not, term_of(Less, arithmetic(), std::move(left)));
      } else if (take(">=")) {
        left = term_of(Not, term_of(Less, std::move(left), arithmetic()));
      } else if (take("<")) {
        left = term_of(Less, std::move(left), arithmetic());
      } else if (take(">")) {
        left = term_of(Less, arithmetic(), std::move(left));
      } else if (next_word() == "in" && take("in")) {
        left = term_of(In, std::move(left), arithmetic());
      } else {
        return left;
      }
    }
  }

  Term arithmetic() {
    Term term = unary();
    while (take("+") || take("-") || take("*") || take("/") || take("%")) {
      unary();
      term = {};
    }
    return term;
  }

  Term unary() {
    count_operand();
    if (take("!")) {
      return term_of(Not, unary());
    }
    if (take("-")) {
      Term term = unary();
      term.number = -term.number;
      return term.kind == Integer ? std::move(term) : Term{};
    }
    Term term = primary();
    while (true) {
      if (take("[")) {
        term = term_of(Member, std::move(term), choice());
        expect("]");
      } else if (take(".")) {
        term = selection(std::move(term));
      } else {
        return term;
      }
    }
  }

  /// What follows a dot.
  Term selection(Term receiver) {
    count_operand();
    const bool is_optional = take("?");
    const std::string name{word()};
    if (name.empty() || starts_with_digit(name)) {
      return fail();
    }
    if (!take("(")) {
      return is_optional ? Term{} : term_of(Member, std::move(receiver), text_term(name));
    }
    Term call = with_items(term_of(Method, std::move(receiver)), ")");
    call.text = name;
    if (name == "matches" && call.parts.size() == 2 && call.parts.back().kind == Text) {
      call.pattern = compile(call.parts.back().text);
    }
    return call;
  }

  std::shared_ptr<const re2::RE2> compile(const std::string& text) {
    if (++patterns_ > kMostPatterns) {
      return nullptr;
    }
    re2::RE2::Options options;
    options.set_log_errors(false);
    options.set_max_mem(kMostPatternBytes);
    auto pattern = std::make_shared<const re2::RE2>(text, options);
    return pattern->ok() && pattern->ProgramSize() <= kLargestPatternProgram ? pattern : nullptr;
  }

  Term with_items(Term term, std::string_view closer) {
    while (!failed_ && !take(closer)) {
      term.parts.push_back(choice());
      if (!take(",")) {
        expect(closer);
        break;
      }
    }
    return term;
  }

  Term primary() {
    if (take("(")) {
      Term term = choice();
      expect(")");
      return term;
    }
    if (take("[")) {
      return with_items({.kind = List}, "]");
    }
    const std::string_view name = word();
    if (rest_.starts_with('\'') || rest_.starts_with('"')) {
      return name.empty() || name == "r" || name == "R" ? quoted(!name.empty()) : fail();
    }
    if (name.empty()) {
      return fail();
    }
    if (starts_with_digit(name)) {
      return number(name);
    }
    if (take("(")) {
      return with_items({.kind = Function, .text = std::string{name}}, ")");
    }
    if (name == "true" || name == "false") {
      return {.kind = Boolean, .number = name == "true" ? 1 : 0};
    }
    return {.kind = name == "device" ? Device : Unread};
  }

  /// Only a decimal integer is read.
  Term number(std::string_view digits) {
    if (rest_.starts_with('.') && starts_with_digit(rest_.substr(1))) {
      rest_.remove_prefix(1);
      word();
      return {};
    }
    Term term{.kind = Integer};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), term.number);
    return error == std::errc{} && end == digits.end() ? term : Term{};
  }

  Term quoted(bool is_raw) {
    constexpr std::string_view kEscaped = R"(\'"nt)";
    constexpr std::string_view kMeant = "\\'\"\n\t";
    const char quote = rest_.front();
    std::string text;
    for (std::size_t next = 1; next < rest_.size(); ++next) {
      if (rest_[next] == quote) {
        rest_.remove_prefix(next + 1);
        return text_term(std::move(text));
      }
      if (rest_[next] != '\\' || is_raw) {
        text += rest_[next];
      } else if (next + 1 < rest_.size() &&
                 kEscaped.find(rest_[next + 1]) != std::string_view::npos) {
        text += kMeant[kEscaped.find(rest_[++next])];
      } else {
        break;
      }
    }
    return fail();
  }

  std::string_view rest_;
  int operands_ = 0;
  int depth_ = 0;
  int patterns_ = 0;
  bool failed_ = false;
};

}  // namespace

Term parse(std::string_view expression) {
  return expression.size() > kLongestExpression ? Term{} : Parser{expression}.run();
}

}  // namespace muster::cel

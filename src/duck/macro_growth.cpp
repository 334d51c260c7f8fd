#include "duck/macro_growth.hpp"

#include <algorithm>
#include <utility>
#include <valarray>

#include "base/text.hpp"
#include "duck/statement.hpp"

namespace hw::duck {
namespace {

using Costs = std::map<std::string, MacroGrowth::Cost>;

/// Counts the tokens that a text has once it is written out: first all of them, then those that are each parameter.
class TokenCounter {
 public:
  using Counts = std::valarray<double>;

  TokenCounter(const Costs& macros, std::string_view text, const std::vector<MacroOverload::Parameter>& parameters,
               double limit)
      : macros_(macros), tokens_(tokenize(text)), limit_(limit + static_cast<double>(tokens_.size())) {
    for (const auto& parameter : parameters) parameters_.push_back(lower(parameter.name));
    open_.push_back({none(), none()});
    for (std::size_t i = 0; i < tokens_.size() && !excess; ++i) read(i);
    while (open_.size() > 1) close();
  }

  [[nodiscard]] Counts counts() const { return open_[0].done + open_[0].operand; }

  std::optional<std::size_t> excess;

 private:
  struct Bracket {
    Counts done;
    /// The name or call that was just read, which `.macro()` would take for its first argument.
    Counts operand;
    const MacroGrowth::Cost* macro = nullptr;
    std::size_t offset = 0;
    std::size_t position = 0;
    double repeats = 1;  ///< of the argument that is being read
  };

  [[nodiscard]] Counts none() const { return Counts(0.0, parameters_.size() + 1); }
  [[nodiscard]] bool is(std::size_t at, std::string_view word) const {
    return at < tokens_.size() && tokens_[at].is(word);
  }

  static void end_operand(Bracket& bracket) {
    bracket.done += bracket.operand * bracket.repeats;
    bracket.operand = 0;
  }

  void start_argument(std::size_t at) {
    Bracket& call = open_.back();
    if (call.macro == nullptr) return;
    const auto& [body, by_position, by_name] = *call.macro;
    const bool is_named = (is(at + 1, ":") && is(at + 2, "=")) || (is(at + 1, "=") && is(at + 2, ">"));
    const auto named = is_named ? by_name.find(lower(tokens_[at].value())) : by_name.end();
    call.repeats = call.position < by_position.size() ? by_position[call.position] : 1;
    if (named != by_name.end()) call.repeats = named->second;
    ++call.position;
  }

  void open(std::size_t at) {
    const bool is_call = at > 0 && is(at, "(") && tokens_[at - 1].is_name();
    const auto macro = is_call ? macros_.find(lower(tokens_[at - 1].value())) : macros_.end();
    Bracket bracket{none(), none()};
    if (macro == macros_.end()) return open_.push_back(std::move(bracket));
    bracket.macro = &macro->second;
    bracket.offset = tokens_[at - 1].offset;
    bracket.done[0] = macro->second.body;
    if (at > 2 && is(at - 2, ".") && !is(at - 3, "main") && !macro->second.by_position.empty()) {
      bracket.done += std::exchange(open_.back().operand, none()) * macro->second.by_position[bracket.position++];
    }
    open_.push_back(std::move(bracket));
    start_argument(at + 1);
  }

  void close() {
    Bracket inner = std::move(open_.back());
    open_.pop_back();
    end_operand(inner);
    Bracket& outer = open_.back();
    outer.operand += inner.done;
    if (inner.macro != nullptr) last_call_ = inner.offset;
    if (!excess && outer.done[0] + outer.operand[0] > limit_) excess = last_call_;
  }

  void read(std::size_t at) {
    const Token& token = tokens_[at];
    if (token.is("(") || token.is("[") || token.is("{")) return open(at);
    if ((token.is(")") || token.is("]") || token.is("}")) && open_.size() > 1) return close();
    const bool is_field = at > 0 && is(at - 1, ".");
    if (!token.is(".") && !is_field) end_operand(open_.back());
    if (token.is(",")) start_argument(at + 1);
    open_.back().operand[0] += 1;
    if (!token.is_name() || is_field) return;
    const auto parameter = std::ranges::find(parameters_, lower(token.value()));
    if (parameter != parameters_.end()) open_.back().operand[1 + (parameter - parameters_.begin())] += 1;
  }

  const Costs& macros_;
  std::vector<Token> tokens_;
  double limit_;
  std::vector<std::string> parameters_;
  std::vector<Bracket> open_;
  std::size_t last_call_ = 0;
};

}  // namespace

std::optional<std::size_t> MacroGrowth::find_excess(std::string_view statement, double limit) {
  const auto outline = outline_statement(statement);
  if (outline.verb != Verb::Create || !outline.object.starts_with("MACRO") || outline.target.empty()) {
    return TokenCounter(macros_, statement, {}, limit).excess;
  }
  Cost cost;
  for (const auto& overload : macro_overloads(statement)) {
    const TokenCounter body(macros_, overload.body, overload.parameters, limit);
    if (body.excess) return outline.target_offset;
    const auto counts = body.counts();
    double tokens = counts[0];
    cost.by_position.resize(std::max(cost.by_position.size(), overload.parameters.size()), 1);
    for (std::size_t i = 0; i < overload.parameters.size(); ++i) {
      const auto& parameter = overload.parameters[i];
      const double uses = counts[i + 1];
      cost.by_position[i] = std::max(cost.by_position[i], uses);
      double& named = cost.by_name.try_emplace(lower(parameter.name), 1).first->second;
      named = std::max(named, uses);
      tokens += uses * TokenCounter(macros_, parameter.default_value, {}, limit).counts()[0];
    }
    cost.body = std::max(cost.body, tokens);
  }
  macros_[lower(outline.target.back())] = std::move(cost);
  return std::nullopt;
}

}  // namespace hw::duck

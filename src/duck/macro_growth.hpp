#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hw::duck {

/// Works out from tokens alone how far statements grow when their macros are written out, without writing them out.
class MacroGrowth {
 public:
  /// What a call costs: the tokens of the body, and those of each argument as often as the body uses it. Of
  /// several overloads, the most of each.
  struct Cost {
    double body = 0;
    std::vector<double> by_position;
    std::map<std::string, double> by_name;
  };

  /// The offset of the call with which `statement` grows by more than `limit` tokens, if it does. Give it a script's
  /// statements in order: it remembers the macros that they create.
  std::optional<std::size_t> find_excess(std::string_view statement, double limit);

 private:
  std::map<std::string, Cost> macros_;
};

}  // namespace hw::duck

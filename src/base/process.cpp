#include "base/process.hpp"

#include <chrono>

#include "base/child.hpp"
#include "base/interrupt.hpp"

namespace hw {

ProcessResult run_process(const ProcessSpec& spec, const std::string& input) {
  Child child(spec);
  child.send(input);
  child.close_input();
  try {
    return child.wait().value_or(ProcessResult{});
  } catch (const Interrupted&) {
    child.stop(std::chrono::seconds(2));
    throw;
  }
}

}  // namespace hw

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    hw::fuzz({data, data + size});
  } catch (const hw::Failure& refusal) {
    hw::check_diagnostics({refusal.diagnostic});
  }
  return 0;
}

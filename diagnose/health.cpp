#include "diagnose/health.h"

#include <algorithm>
#include <set>

#include "base/search.h"

namespace culprit {
namespace {

struct Xid {
  uint32_t number;
  std::string_view meaning;
  bool hardware;
};

constexpr auto known_xids = std::to_array<Xid>({
    {13, "an exception in a kernel, usually the program's", false},
    {31, "a bad address, usually the program's", false},
    {43, "the GPU stopped a program that had faulted", false},
    {45, "clean-up after an earlier error", false},
    {48, "a double-bit ECC error", true},
    {63, "a page was retired or a row remapped", true},
    {64, "retiring a page or remapping a row failed", true},
    {74, "an NVLink error", true},
    {79, "the GPU has fallen off the bus", true},
    {92, "a high rate of single-bit ECC errors", true},
    {94, "a contained ECC error", true},
    {95, "an uncontained ECC error", true},
    {119, "the GPU's firmware timed out", true},
    {120, "an error in the GPU's firmware", true},
    {140, "an unrecovered ECC error", true},
});

const Xid* look_up(uint32_t number) { return first_with(known_xids, number, &Xid::number); }

std::string count(std::optional<uint64_t> known) { return known ? std::to_string(*known) : "unknown"; }

std::string xid_text(const std::optional<std::vector<uint32_t>>& xids) {
  if (!xids) return "Xids could not be watched";
  std::string text;
  for (const uint32_t number : std::set(xids->begin(), xids->end())) {
    const Xid* xid = look_up(number);
    text += std::format("{}Xid {}{}", text.empty() ? "" : ", ", number,
                        xid != nullptr ? std::format(" ({})", xid->meaning) : "");
  }
  return text.empty() ? "no Xid" : text;
}

}  // namespace

std::string describe(const Health& health) {
  if (!health.unavailable.empty()) return "unknown: " + health.unavailable;
  return std::format("{}ECC errors: {} corrected, {} uncorrected; retired pages: {}{}; {}",
                     points_at_hardware(health) ? "suspect the card. " : "", count(health.corrected_errors),
                     count(health.uncorrected_errors), count(health.retired_pages),
                     health.retirement_pending ? ", and more pending" : "", xid_text(health.xids));
}

bool points_at_hardware(const Health& health) {
  return health.uncorrected_errors.value_or(0) != 0 || health.retirement_pending ||
         std::ranges::any_of(health.xids.value_or(std::vector<uint32_t>{}), [](uint32_t number) {
           const Xid* xid = look_up(number);
           return xid != nullptr && xid->hardware;
         });
}

}  // namespace culprit

#pragma once

#include <filesystem>

#include "verdict/baseline.h"
#include "verdict/verification.h"

// What `--verify` and `--baseline` read of an earlier report, and what `--verify` says.

namespace culprit {

// A hunt's folder stands for the report in it.
std::filesystem::path report_at(const std::filesystem::path& given);

// Both take a JSON report, or the folder that a hunt left, and throw BadInput.
std::vector<EarlierFinding> read_earlier_findings(const std::filesystem::path& report);
ReportBaseline read_baseline(const std::filesystem::path& report);

// Empty unless the finding was not exercised.
std::string reason_text(const EarlierFinding& earlier, const Verified& verified);

}  // namespace culprit

#pragma once

namespace culprit {

enum ExitCode : int { exit_clean = 0, exit_found = 1, exit_bad_input = 2, exit_cannot_tell = 3 };

}  // namespace culprit

#pragma once

#include "replay/prove/investigation.h"

// Explaining a recorded run that went wrong by itself.

namespace culprit {

// For a launch that faults in the control: the latest operation whose output it needs in order to fault. With
// zeros in those bytes it does not. None if that holds for none of the latest few.
OpId writer_of_bad_input(Investigation& investigation, OpId launch);

// Adds a note if the first readback that is unlike the control's flows from a finding.
void note_where_the_recording_went_wrong(Investigation& investigation);

}  // namespace culprit

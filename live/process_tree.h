#pragma once

namespace culprit {

// Makes this process the parent of any descendant whose own parent ends, so that none can slip away.
void adopt_orphans();

// Asks every descendant to end, kills those that are left after a few seconds, and waits until none is.
void end_descendants();

}  // namespace culprit

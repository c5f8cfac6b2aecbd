#pragma once

namespace culprit {

class Recorder;

// Redirects NCCL's functions, once its library is loaded, so that the recorder knows each collective's
// buffers when its kernel is launched. For the start of a call by the program, with none of the recorder's
// locks held.
void look_for_nccl(Recorder& recorder);
bool is_nccl_hooked();

}  // namespace culprit

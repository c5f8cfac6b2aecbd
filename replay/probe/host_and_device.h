#pragma once

// For logic that runs in the probe's device code, and that the unit tests run on the host.
#ifdef __CUDACC__
#define CULPRIT_HOST_AND_DEVICE __host__ __device__ __forceinline__
#else
#define CULPRIT_HOST_AND_DEVICE inline
#endif

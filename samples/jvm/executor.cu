// The native half of sample.Gpu. Like cuDF's, it links the runtime statically and uses per-thread streams.
#include <jni.h>

#include "harness.cuh"

__global__ void empty() {}

__global__ void scan_page(int* page, int milliseconds) {
  sample::spin(milliseconds);
  ++page[0];
}

// Slow enough that busy tasks have queued their work before it faults.
__global__ void decode_page(int* page, int offset) {
  sample::spin(50);
  page[offset] = 0;
}

namespace {

bool succeeded(JNIEnv* java, cudaError_t result) {
  if (result != cudaSuccess) {
    java->ThrowNew(java->FindClass("java/lang/IllegalStateException"), cudaGetErrorName(result));
  }
  return result == cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): JNI chooses these names.
extern "C" {

JNIEXPORT jlong JNICALL Java_sample_Gpu_allocatePage(JNIEnv* java, jclass) {
  // This loads the kernel now. At its first launch, loading would wait for the other tasks' work.
  cudaFuncAttributes attributes{};
  if (!succeeded(java, cudaFuncGetAttributes(&attributes, decode_page))) return 0;
  int* page = nullptr;
  succeeded(java, cudaMallocAsync(&page, 4096, cudaStreamPerThread));
  return reinterpret_cast<jlong>(page);
}

JNIEXPORT void JNICALL Java_sample_Gpu_scanPage(JNIEnv* java, jclass, jlong page, jint milliseconds) {
  scan_page<<<1, 1>>>(reinterpret_cast<int*>(page), milliseconds);
  succeeded(java, cudaGetLastError());
}

JNIEXPORT void JNICALL Java_sample_Gpu_decodePage(JNIEnv* java, jclass, jlong page, jint offset) {
  decode_page<<<1, 1>>>(reinterpret_cast<int*>(page), offset);
  succeeded(java, cudaGetLastError());
}

JNIEXPORT void JNICALL Java_sample_Gpu_launchEmpty(JNIEnv* java, jclass) {
  empty<<<1, 1>>>();
  succeeded(java, cudaGetLastError());
}

JNIEXPORT void JNICALL Java_sample_Gpu_synchronize(JNIEnv* java, jclass) {
  succeeded(java, cudaStreamSynchronize(cudaStreamPerThread));
}
}
// NOLINTEND(readability-identifier-naming)

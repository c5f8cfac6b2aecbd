// The native methods of Job.java.

#include <jni.h>

#include "scenarios.h"

// NOLINTBEGIN(readability-identifier-naming)

extern "C" JNIEXPORT jlong Java_standin_Job_count(JNIEnv*, jclass, jlong launches) {
  return static_cast<jlong>(scenario_count(static_cast<uint64_t>(launches), nullptr));
}

extern "C" JNIEXPORT jint Java_standin_Job_fault(JNIEnv*, jclass) { return scenario_fault(); }

// NOLINTEND(readability-identifier-naming)

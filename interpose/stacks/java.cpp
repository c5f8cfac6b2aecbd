#include <dlfcn.h>
#include <jvmti.h>

#include <algorithm>
#include <mutex>

#include "interpose/stacks/managed.h"

namespace culprit {
namespace {

class Java : public ManagedRuntime {
 public:
  explicit Java(JavaVM& machine) : machine_(machine) {}

  bool knows_this_thread() const override { return attached() != nullptr; }

  size_t walk(std::span<ManagedFrame> frames) override {
    std::call_once(connecting_, [&] { connect(); });
    static_assert(sizeof(ManagedFrame) == sizeof(jvmtiFrameInfo));
    jint count = 0;
    const bool walked =
        tools_ != nullptr &&
        tools_->GetStackTrace(nullptr, 0, static_cast<jint>(frames.size()),
                              reinterpret_cast<jvmtiFrameInfo*>(frames.data()), &count) == JVMTI_ERROR_NONE;
    return walked ? static_cast<size_t>(count) : 0;
  }

  SourceLine describe(ManagedFrame frame) override {
    auto* method = static_cast<jmethodID>(frame.function);
    jclass owner = nullptr;
    if (tools_->GetMethodDeclaringClass(method, &owner) != JVMTI_ERROR_NONE) return {};
    char* signature = nullptr;
    char* name = nullptr;
    char* file = nullptr;
    tools_->GetClassSignature(owner, &signature, nullptr);
    tools_->GetMethodName(method, &name, nullptr, nullptr);
    tools_->GetSourceFileName(owner, &file);
    if (JNIEnv* thread = attached()) thread->DeleteLocalRef(owner);

    // From "Lai/rapids/cudf/Table;".
    std::string type = take(signature);
    if (type.size() > 2) type = type.substr(1, type.size() - 2);
    std::ranges::replace(type, '/', '.');
    return {type + '.' + take(name), take(file), line_at(method, frame.position)};
  }

  bool generates_code() const override { return true; }

 private:
  JNIEnv* attached() const {
    void* thread = nullptr;
    return machine_.GetEnv(&thread, JNI_VERSION_1_6) == JNI_OK ? static_cast<JNIEnv*>(thread) : nullptr;
  }

  // Neither capability makes the JVM compile or run anything differently.
  void connect() {
    void* tools = nullptr;
    if (machine_.GetEnv(&tools, JVMTI_VERSION_1_2) != JNI_OK) return;
    tools_ = static_cast<jvmtiEnv*>(tools);
    const jvmtiCapabilities wanted{.can_get_source_file_name = 1, .can_get_line_numbers = 1};
    tools_->AddCapabilities(&wanted);
  }

  std::string take(char* allocated) const {
    if (allocated == nullptr) return {};
    std::string text = allocated;
    tools_->Deallocate(reinterpret_cast<unsigned char*>(allocated));
    return text;
  }

  int line_at(jmethodID method, jlocation position) const {
    jint count = 0;
    jvmtiLineNumberEntry* table = nullptr;
    if (tools_->GetLineNumberTable(method, &count, &table) != JVMTI_ERROR_NONE) return 0;
    jvmtiLineNumberEntry best{-1, 0};
    for (const jvmtiLineNumberEntry entry : std::span(table, static_cast<size_t>(count))) {
      if (entry.start_location <= position && entry.start_location > best.start_location) best = entry;
    }
    tools_->Deallocate(reinterpret_cast<unsigned char*>(table));
    return best.line_number;
  }

  JavaVM& machine_;
  std::once_flag connecting_;
  jvmtiEnv* tools_ = nullptr;
};

}  // namespace

std::unique_ptr<ManagedRuntime> find_java() {
  void* library = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  const auto list =
      reinterpret_cast<decltype(&JNI_GetCreatedJavaVMs)>(dlsym(library, "JNI_GetCreatedJavaVMs"));
  JavaVM* machine = nullptr;
  jsize count = 0;
  if (list == nullptr || list(&machine, 1, &count) != JNI_OK || count == 0) return nullptr;
  return std::make_unique<Java>(*machine);
}

}  // namespace culprit

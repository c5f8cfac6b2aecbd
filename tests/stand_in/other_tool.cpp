// A tool that takes CUPTI or the Sanitizer API as it loads, if the process has that library. The build names
// the function in SUBSCRIBE.

extern "C" __attribute__((weak, visibility("default"))) int SUBSCRIBE(void** subscriber, void (*callback)(),
                                                                      void* data);

__attribute__((constructor)) static void subscribe() {
  void* subscriber = nullptr;
  if (SUBSCRIBE != nullptr) SUBSCRIBE(&subscriber, [] {}, nullptr);
}

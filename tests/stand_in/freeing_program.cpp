// freeing_program HOW [mended]: sends host memory in a batch copy, and gives it up before waiting, unless
// it is mended. It prints the sum of the bytes that arrived.

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <numeric>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr size_t block_size = 4096;
// An allocator keeps its own books at the ends of a free block, so these bytes stay as they were.
constexpr size_t first_sent = 1024;
constexpr size_t bytes_sent = 64;

bool mended = false;
std::mutex registry;
std::atomic<bool> plugin_is_loading = false;
// What a forked child frees, in a handler that is older than the recorder's.
void* dropped_in_child = nullptr;

class Upload {
 public:
  Upload() {
    cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING);
    cuMemAlloc(&device_, bytes_sent);
  }

  void send(void* block, CUmemcpySrcAccessOrder order = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM) {
    std::memset(block, 1, block_size);
    CUdeviceptr source = reinterpret_cast<CUdeviceptr>(block) + first_sent;
    size_t size = bytes_sent;
    size_t first = 0;
    CUmemcpyAttributes attributes{};
    attributes.srcAccessOrder = order;
    cuMemcpyBatchAsync(&device_, &source, &size, 1, &attributes, &first, 1, stream_);
    if (mended) wait();
  }

  void wait() const { cuStreamSynchronize(stream_); }

  int sum() const {
    wait();
    std::array<char, bytes_sent> bytes{};
    cuMemcpyDtoH(bytes.data(), device_, bytes.size());
    return std::accumulate(bytes.begin(), bytes.end(), 0);
  }

 private:
  CUstream stream_ = nullptr;
  CUdeviceptr device_ = 0;
};

void by_free(Upload& upload) {
  void* block = std::malloc(block_size);
  upload.send(block);
  std::free(block);
}

void by_delete(Upload& upload) {
  std::vector<char> block(block_size);
  upload.send(block.data());
}

void by_realloc(Upload& upload) {
  void* block = std::malloc(block_size);
  upload.send(block);
  void* grown = std::realloc(block, 2 * block_size);
  upload.wait();
  std::free(grown != nullptr ? grown : block);
}

void by_munmap(Upload& upload) {
  void* block = mmap(nullptr, block_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  upload.send(block);
  munmap(block, block_size);
}

void on_another_thread(Upload& upload) {
  void* block = std::malloc(block_size);
  upload.send(block);
  std::thread([&] { std::free(block); }).join();
}

// The library comes after the first batch, and goes again.
void in_a_later_library(Upload& upload) {
  std::vector<char> first(block_size);
  upload.send(first.data());
  upload.wait();
  void* library = dlopen("libfreeing_plugin.so", RTLD_LAZY);
  void* block = std::malloc(block_size);
  upload.send(block);
  reinterpret_cast<void (*)(void*)>(dlsym(library, "plugin_frees"))(block);
  dlclose(library);
  if (dlopen("libfreeing_plugin.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr) std::puts("still loaded");
}

// The rest are correct.

void after_an_early_read(Upload& upload) {
  std::vector<char> block(block_size);
  upload.send(block.data(), CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL);
}

void in_a_forked_child(Upload& upload) {
  dropped_in_child = std::malloc(block_size);
  upload.send(dropped_in_child);
  const pid_t child = fork();
  if (child == 0) _exit(0);
  int status = -1;
  waitpid(child, &status, 0);
  if (status != 0) std::puts("the child failed");
  upload.wait();
}

// The loader holds its lock while the plugin's constructor waits for the one that the sender holds.
void while_a_library_loads(Upload& upload) {
  std::vector<char> block(block_size);
  std::unique_lock lock(registry);
  const std::jthread loader([] { dlopen("libfreeing_plugin.so", RTLD_NOW); });
  plugin_is_loading.wait(false);
  upload.send(block.data());
  lock.unlock();
  upload.wait();
}

void beside_a_pointer_to_free(Upload& upload) {
  void* library = dlopen("libpointing_plugin.so", RTLD_NOW);
  auto* deleter = reinterpret_cast<void* (*)()>(dlsym(library, "plugin_deleter"));
  const void* before = deleter();
  std::vector<char> block(block_size);
  upload.send(block.data());
  upload.wait();
  if (deleter() != before) std::puts("free has another address");
}

// Each thread frees the neighbours of its pending source, and sends from addresses that others just freed.
void among_threads(Upload& upload) {
  const auto work = [] {
    Upload own;
    for (int round = 0; round < 200; ++round) {
      std::vector<char> before(block_size);
      std::vector<char> block(block_size);
      std::vector<char> after(block_size);
      own.send(block.data());
      before = after = std::vector<char>();
      own.wait();
    }
  };
  std::array<std::jthread, 16> threads;
  for (std::jthread& thread : threads) thread = std::jthread(work);
  in_a_forked_child(upload);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) void plugin_loads() {
  plugin_is_loading = true;
  plugin_is_loading.notify_all();
  const std::scoped_lock lock(registry);
}

int main(int count, char** arguments) {
  const std::map<std::string_view, void (*)(Upload&)> ways{{"free", by_free},
                                                           {"delete", by_delete},
                                                           {"realloc", by_realloc},
                                                           {"munmap", by_munmap},
                                                           {"thread", on_another_thread},
                                                           {"library", in_a_later_library},
                                                           {"read-early", after_an_early_read},
                                                           {"loading", while_a_library_loads},
                                                           {"pointer", beside_a_pointer_to_free},
                                                           {"threads", among_threads}};
  if (count < 2 || !ways.contains(arguments[1])) return 2;
  mended = count > 2;
  // A program that is not position-independent thereby lends its own slot to every library.
#ifdef TAKES_ADDRESS
  static std::atomic<void (*)(void*)> deleter;
  deleter = std::free;
#endif
  pthread_atfork(nullptr, nullptr, [] { std::free(dropped_in_child); });
  cuInit(0);
  Upload upload;
  ways.at(arguments[1])(upload);
  std::printf("sum %d\n", upload.sum());
}

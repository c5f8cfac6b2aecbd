// awkward_program SCENARIO [ARGUMENT]...: programs that leave the recorder little room to live in.

#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <vector>

#include "base/search.h"
#include "scenarios.h"

namespace {

using namespace std::chrono_literals;
using Arguments = std::span<char*>;

void print_result(int result) { std::printf("result %d\n", result); }

// Whether or not there is such a file.
void cut(const char* path, const char* size) { std::ignore = truncate(path, std::stol(size)); }

// FILE SIZE THREADS: cuts the file while threads that block every signal are launching. Then a kernel faults.
void cutting(Arguments arguments) {
  std::vector<uint64_t> returned(std::stoul(arguments[2]));
  std::atomic<bool> done = false;
  std::vector<std::jthread> threads;
  threads.reserve(returned.size());
  for (uint64_t& count : returned) {
    threads.emplace_back([&] {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      while (!done) scenario_launch(100, 1, &count);
    });
  }
  for (int round = 0; round < 3; ++round) {
    for (uint64_t& count : returned) {
      std::atomic_ref(count).store(0);
      while (std::atomic_ref(count) == 0) std::this_thread::sleep_for(1ms);
    }
    if (round < 2) cut(arguments[0], arguments[1]);
  }
  done = true;
  threads.clear();
  print_result(scenario_fault());
}

void touch_lost_page() {
  const int file = memfd_create("empty", 0);
  *static_cast<volatile char*>(mmap(nullptr, 1, PROT_WRITE, MAP_SHARED, file, 0)) = 1;
}

struct sigaction earlier;

// FILE before|after|never|chaining: installs a handler, empties the file, and then meets a SIGBUS of its own.
void handling(Arguments arguments) {
  const std::string_view when = arguments[1];
  struct sigaction action{};
  action.sa_handler = [](int) { _exit(9); };
  if (when == "before" || when == "chaining") sigaction(SIGBUS, &action, nullptr);
  scenario_launch(10, 1, nullptr);
  if (when == "chaining") {
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int signal, siginfo_t* info, void* context) {
      std::ignore = write(STDOUT_FILENO, "chained\n", 8);
      earlier.sa_sigaction(signal, info, context);
    };
  }
  if (when == "after" || when == "chaining") sigaction(SIGBUS, &action, &earlier);
  std::this_thread::sleep_for(1ms);
  cut(arguments[0], "0");
  print_result(scenario_launch(10, 11, nullptr));
  std::fflush(stdout);
  touch_lost_page();
}

// Closes every descriptor, opens files in their places, and calls from stacks that are new to the unwinder.
void closing(Arguments) {
  scenario_launch(10, 1, nullptr);
  for (int number = 3; number < 256; ++number) close(number);
  std::array<int, 16> files{};
  for (size_t index = 0; int& file : files) {
    file = open(("mine" + std::to_string(index++)).c_str(), O_RDWR | O_CREAT | O_TRUNC, 0600);
    std::ignore = pwrite(file, "mine", 4, 0);
  }
  std::thread([] { scenario_launch(5000, 11, nullptr); }).join();
  print_result(scenario_fault());
  for (const int file : files) {
    const off_t position = lseek(file, 0, SEEK_CUR);
    std::printf("%ld of %ld\n", position, lseek(file, 0, SEEK_END));
  }
}

int small_stacks_result = 0;

// Leaves as little as the stand-in needs by itself.
[[gnu::noinline]] void work_in_little_room() {
  uint64_t sum = 0;
  cuInit(0);
  std::array<volatile char, 6 << 10> taken{};
  scenario_launch(100, 1, nullptr);
  scenario_round_trip(4096, &sum);
  small_stacks_result = scenario_fault() + taken[0];
}

void on_small_thread(Arguments) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 16 << 10);
  pthread_t thread{};
  const auto run = [](void*) -> void* {
    work_in_little_room();
    return nullptr;
  };
  if (pthread_create(&thread, &attributes, run, nullptr) == 0) pthread_join(thread, nullptr);
  print_result(small_stacks_result);
}

void on_small_fiber(Arguments) {
  constexpr size_t guard = 64 << 10;
  constexpr size_t bytes = 16 << 10;
  auto* lowest =
      static_cast<char*>(mmap(nullptr, guard + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(lowest + guard, bytes, PROT_READ | PROT_WRITE);
  ucontext_t home{};
  ucontext_t fiber{};
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = lowest + guard, .ss_size = bytes};
  fiber.uc_link = &home;
  makecontext(&fiber, work_in_little_room, 0);
  swapcontext(&home, &fiber);
  print_result(small_stacks_result);
}

// LIBRARY...: launches from inside each in turn, through the function that it is named after, and says
// whether they all had one address.
void loading(Arguments libraries) {
  scenario_launch(1, 0, nullptr);
  std::vector<void*> places;
  for (const char* path : libraries) {
    void* library = dlopen(path, RTLD_NOW);
    places.push_back(dlsym(library, std::filesystem::path(path).stem().string().substr(3).c_str()));
    reinterpret_cast<int (*)(int (*)())>(places.back())([] { return scenario_launch(100, 1, nullptr); });
    dlclose(library);
  }
  std::puts(std::ranges::count(places, places.front()) == std::ssize(places) ? "one address"
                                                                             : "several addresses");
}

// A kernel faults just after another thread has entered a sync.
void lingering(Arguments) {
  scenario_launch(1, 1, nullptr);
  const std::jthread waiter(cuCtxSynchronize);
  std::this_thread::sleep_for(50ms);
  print_result(scenario_fault());
}

void padding(Arguments) { print_result(scenario_padding(0xa5)); }

struct Scenario {
  std::string_view name;
  void (*run)(Arguments);
};

constexpr auto scenarios = std::to_array<Scenario>({{"cutting", cutting},
                                                    {"handling", handling},
                                                    {"closing", closing},
                                                    {"small-thread", on_small_thread},
                                                    {"small-fiber", on_small_fiber},
                                                    {"loading", loading},
                                                    {"lingering", lingering},
                                                    {"padding", padding}});

}  // namespace

int main(int count, char** arguments) {
  const Scenario* scenario = culprit::first_with(scenarios, count > 1 ? arguments[1] : "", &Scenario::name);
  if (scenario == nullptr) return 2;
  scenario->run({arguments + 2, arguments + count});
  return 0;
}

// stand_in_program SCENARIO [N]...: prints what it saw, and exits 1 if that was an error.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "scenarios.h"

namespace {

int report(int error) {
  std::printf("result %d\n", error);
  return error != 0 ? 1 : 0;
}

// Thread T's launches carry the arguments from T * count + 1 on.
int launch_on_threads(uint64_t count, uint64_t threads, uint64_t* returned = nullptr) {
  std::atomic<int> error = 0;
  const auto work = [&](uint64_t thread) {
    const int result = scenario_launch(count, thread * count + 1, returned ? returned + thread : nullptr);
    if (result != 0) error = result;
  };
  std::vector<std::jthread> others;
  for (uint64_t thread = 1; thread < threads; ++thread) others.emplace_back(work, thread);
  work(0);
  others.clear();
  return error;
}

int launches(uint64_t count, uint64_t threads) { return report(launch_on_threads(count, threads)); }

int progress(uint64_t count, uint64_t threads) {
  const size_t size = threads * sizeof(uint64_t);
  const int file = open("progress", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  void* words = ftruncate(file, static_cast<off_t>(size)) == 0
                    ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                    : MAP_FAILED;
  if (words == MAP_FAILED) {
    std::perror("progress");
    return 2;
  }
  return report(launch_on_threads(count, threads, static_cast<uint64_t*>(words)));
}

int counting(uint64_t count, uint64_t) {
  std::vector<int> results(count);
  const uint64_t counted = scenario_count(count, results.data());
  for (size_t index = 0; index < count; ++index) {
    if (results[index] != 0) std::printf("launch %zu: error %d\n", index + 1, results[index]);
  }
  std::printf("counted %" PRIu64 "\n", counted);
  return counted == count ? 0 : 1;
}

int allocations(uint64_t count, uint64_t kibibytes) {
  int status = 0;
  uint64_t total = 0;
  for (uint64_t round = 1; round <= count; ++round) {
    uint64_t sum = 0;
    if (const int error = scenario_round_trip(kibibytes << 10, &sum)) {
      std::printf("round %" PRIu64 ": error %d\n", round, error);
      status = 1;
    }
    total += sum;
  }
  std::printf("sum %" PRIu64 "\n", total);
  return status;
}

int fault(uint64_t count, uint64_t threads) {
  launch_on_threads(count, threads);
  return report(scenario_fault());
}

int churn(uint64_t threads, uint64_t count) {
  int error = 0;
  for (uint64_t thread = 0; thread < threads && error == 0; ++thread) {
    std::thread([&] { error = scenario_launch(count, thread * count + 1, nullptr); }).join();
  }
  return report(error);
}

// The parent's launches carry 1 to 2 * count, and the child starts half way.
int around_child(uint64_t count, auto child) {
  scenario_launch(count, 1, nullptr);
  const pid_t pid = fork();
  if (pid == 0) std::exit(child());
  int status = -1;
  waitpid(pid, &status, 0);
  std::printf("child's status %d\n", status);
  return report(scenario_launch(count, count + 1, nullptr));
}

// A real driver fails a forked child's calls, but the recorder may still be called back for them.
int forking(uint64_t count, uint64_t) {
  return around_child(count, [&] { return scenario_launch(count, 2 * count + 1, nullptr); });
}

int executing(uint64_t count, uint64_t) {
  const std::string argument = std::to_string(count);
  return around_child(count, [&] {
    return execl("/proc/self/exe", "stand_in_program", "launches", argument.c_str(), nullptr);
  });
}

int exiting(uint64_t count, uint64_t threads) {
  auto* returned = new uint64_t[threads]{};
  for (uint64_t thread = 0; thread < threads; ++thread) {
    std::thread(scenario_launch, UINT64_MAX, 1, returned + thread).detach();
  }
  for (uint64_t thread = 0; thread < threads; ++thread) {
    while (std::atomic_ref(returned[thread]).load() < count) std::this_thread::yield();
  }
  std::puts("exiting");
  std::exit(7);
}

int looking_up(uint64_t earlier_launches, uint64_t) {
  if (earlier_launches != 0) scenario_launch(earlier_launches, 1, nullptr);
  scenario_look_up_batch_copy();
  return report(scenario_launch(1, earlier_launches + 1, nullptr));
}

struct Scenario {
  std::string_view name;
  int (*run)(uint64_t, uint64_t);
  const char* usage;
};

constexpr auto scenarios = std::to_array<Scenario>({
    {"launches", launches, "N THREADS: N launches on each thread, each with its ordinal as its argument"},
    {"progress", progress,
     "N THREADS: the same, with each thread's count of returned launches in ./progress"},
    {"count", counting, "N: launches that count; prints those that failed, and the counter"},
    {"allocations", allocations, "N KIB: allocates, fills, uploads, downloads and frees, N times"},
    {"fault", fault, "N THREADS: launches, then a kernel that faults"},
    {"look-up", looking_up, "N: N launches, then asks the driver for the batch copy, then one more"},
    {"churn", churn, "THREADS N: one thread after another, each with N launches"},
    {"fork", forking, "N: launches before, in and after a child that exits"},
    {"exec", executing, "N: launches before and after a child that runs `launches N`"},
    {"exit", exiting, "N THREADS: exits with 7 once each thread is past N launches of endless ones"},
});

}  // namespace

int main(int count, char** arguments) {
  const auto number = [&](int index) {
    return index < count ? std::strtoull(arguments[index], nullptr, 0) : 1;
  };
  for (const Scenario& scenario : scenarios) {
    if (count > 1 && scenario.name == arguments[1]) return scenario.run(number(2), number(3));
  }
  std::fputs("usage: stand_in_program SCENARIO [N]..., where a number that is left out is 1\n", stderr);
  for (const Scenario& scenario : scenarios) {
    std::fprintf(stderr, "  %s %s\n", std::string(scenario.name).c_str(), scenario.usage);
  }
  return 2;
}

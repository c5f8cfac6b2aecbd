// Every `rmm::device_buffer` gets and returns its memory in two private functions, whatever its resource.
// librmm calls them through its global offset table, so two slots there lead to all of its blocks. The
// functions' names hold the release, which is why the preload cannot simply define them.

#include "interpose/pools/rmm.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "base/search.h"

namespace culprit {
namespace {

constexpr std::string_view allocate_suffix = "13device_buffer14allocate_asyncEm";
constexpr std::string_view deallocate_suffix = "13device_buffer16deallocate_asyncEv";

bool is_member(std::string_view symbol, std::string_view suffix) {
  return symbol.starts_with("_ZN3rmm") && symbol.ends_with(suffix);
}

// The start of a buffer. Every release's is longer than this.
using Words = std::array<uintptr_t, 6>;

Words words_of(const void* buffer) {
  Words words;
  std::memcpy(words.data(), buffer, sizeof words);
  return words;
}

// Indices into Words.
struct Layout {
  size_t data = 0;
  size_t capacity = 0;
  std::optional<size_t> stream;
};

// An allocation sets two words to the size that was asked for, the second of them the capacity, and one word
// to the address. Any other change means that the class is not what it was.
std::optional<Layout> layout_from(const Words& before, const Words& after, size_t bytes) {
  std::vector<size_t> sizes;
  std::vector<size_t> others;
  for (size_t index = 0; index < after.size(); ++index) {
    if (after[index] != before[index]) (after[index] == bytes ? sizes : others).push_back(index);
  }
  if (sizes.size() != 2 || others.size() != 1 || before[others[0]] != 0) return std::nullopt;
  Layout layout{others[0], sizes[1]};
  // No known value shows where the stream is, so it is read only where the rest lies as in releases to 26.10.
  if (layout.data == 0 && sizes[0] == 1 && layout.capacity <= 3) layout.stream = layout.capacity + 1;
  return layout;
}

void report_unknown_layout(Recorder& recorder) {
  static std::atomic<bool> reported = false;
  if (!reported.exchange(true)) recorder.block({Block::Event::unknown_layout, Pool::rmm});
}

struct Redirection {
  void** slot = nullptr;
  void* original = nullptr;
  void* hook = nullptr;
};

// One library's copy of the class. A process may have several, of different releases.
class Buffers {
 public:
  Buffers(Recorder& recorder, Redirection allocate, Redirection deallocate)
      : recorder_(recorder), allocate_(allocate), deallocate_(deallocate) {}

  // A thread that was binding a slot lazily may undo this, so each hook repeats it.
  bool redirect() {
    const std::scoped_lock lock(mutex_);
    return std::ranges::all_of(std::array{deallocate_, allocate_}, [&](const Redirection& call) {
      return std::atomic_ref(*call.slot) == call.hook || overwrite_slot(call.slot, call.hook);
    });
  }

  // The program's exceptions pass through here, under its own unwinder, which the recorder's C++ runtime
  // cannot work with. So this frame has nothing to destroy or catch.
  void allocate(void* buffer, size_t bytes) {
    const Words before = words_of(buffer);
    reinterpret_cast<void (*)(void*, size_t)>(allocate_.original)(buffer, bytes);
    if (bytes != 0) allocated(before, words_of(buffer), bytes);
  }

  void deallocate(void* buffer) {
    freeing(words_of(buffer));
    reinterpret_cast<void (*)(void*)>(deallocate_.original)(buffer);
  }

 private:
  [[gnu::noinline]] void allocated(const Words& before, const Words& after, size_t bytes) noexcept {
    recorder_.guarded([&] {
      redirect();
      std::unique_lock lock(mutex_);
      if (!std::exchange(has_allocated_, true)) layout_ = layout_from(before, after, bytes);
      if (layout_ && after[layout_->capacity] != bytes) layout_.reset();
      if (!layout_) {
        lock.unlock();
        report_unknown_layout(recorder_);
        return;
      }
      const BlockReport made = report_of(Block::Event::made, after);
      live_.emplace(made.address, made.size);
      lock.unlock();
      recorder_.block(made);
    });
  }

  [[gnu::noinline]] void freeing(const Words& words) noexcept {
    recorder_.guarded([&] {
      redirect();
      std::unique_lock lock(mutex_);
      if (!layout_) return;
      const BlockReport freed = report_of(Block::Event::freed, words);
      const auto known = live_.find({freed.address, freed.size});
      if (known == live_.end()) return;
      live_.erase(known);
      lock.unlock();
      recorder_.block(freed);
    });
  }

  BlockReport report_of(Block::Event event, const Words& words) const {
    BlockReport report{event, Pool::rmm, reinterpret_cast<void*>(words[layout_->data]),
                       words[layout_->capacity]};
    if (layout_->stream) report.stream = reinterpret_cast<void*>(words[*layout_->stream]);
    return report;
  }

  Recorder& recorder_;
  const Redirection allocate_;
  const Redirection deallocate_;

  std::mutex mutex_;
  bool has_allocated_ = false;
  std::optional<Layout> layout_;
  // A buffer that is older than the hooks was never reported, so its free is not either.
  std::multiset<std::pair<const void*, uint64_t>> live_;
};

// A hook gets no argument of its own, so each copy of the class needs its own pair. None is ever destroyed.
constexpr size_t most_copies = 8;
std::array<Buffers*, most_copies> copies;

struct HookPair {
  void (*allocate)(void*, size_t);
  void (*deallocate)(void*);
};

template <size_t... Index>
constexpr std::array<HookPair, most_copies> make_hooks(std::index_sequence<Index...>) {
  return {HookPair{[](void* buffer, size_t bytes) { copies[Index]->allocate(buffer, bytes); },
                   [](void* buffer) { copies[Index]->deallocate(buffer); }}...};
}
constexpr auto hooks = make_hooks(std::make_index_sequence<most_copies>());

// Null unless an exported function starts at the address.
const ElfW(Sym) * symbol_at(const void* address) {
  Dl_info place{};
  void* symbol = nullptr;
  const bool found = dladdr1(address, &place, &symbol, RTLD_DL_SYMENT) != 0 && place.dli_saddr == address;
  return found ? static_cast<const ElfW(Sym)*>(symbol) : nullptr;
}

// Nothing if the library's calls of the function may go another way than through one slot.
std::optional<Redirection> redirection(const LoadedLibrary& library, void* handle, std::string_view suffix,
                                       void* hook) {
  std::vector<CallSlot> slots = library.call_slots();
  std::erase_if(slots, [&](const CallSlot& slot) { return !is_member(slot.symbol, suffix); });
  if (slots.size() != 1) return std::nullopt;
  const std::string name(slots[0].symbol);
  void* original = *slots[0].address;
  // Until its first call a lazy slot leads to the loader, which would look in these two places.
  if (symbol_at(original) == nullptr) original = dlsym(RTLD_DEFAULT, name.c_str());
  if (original == nullptr) original = dlsym(handle, name.c_str());
  // A weak function comes from a header, as in old releases, and some of its calls were inlined.
  const auto* symbol = symbol_at(original);
  if (symbol == nullptr || ELF64_ST_BIND(symbol->st_info) != STB_GLOBAL) return std::nullopt;
  return Redirection{slots[0].address, original, hook};
}

bool redirect(Recorder& recorder, const LoadedLibrary& library, void* handle) {
  Buffers** unused = first_with(copies, nullptr);
  if (unused == nullptr) return false;
  const HookPair& pair = hooks.at(static_cast<size_t>(unused - copies.data()));
  const auto allocate = redirection(library, handle, allocate_suffix, reinterpret_cast<void*>(pair.allocate));
  const auto deallocate =
      redirection(library, handle, deallocate_suffix, reinterpret_cast<void*>(pair.deallocate));
  if (!allocate || !deallocate) return false;
  *unused = new Buffers(recorder, *allocate, *deallocate);
  return (*unused)->redirect();
}

}  // namespace

std::vector<std::string> rmm_symbols(const LoadedLibrary& library) {
  std::vector<std::string> symbols = library.symbols_with("13device_buffer");
  std::erase_if(symbols, [](const std::string& symbol) {
    return !is_member(symbol, allocate_suffix) && !is_member(symbol, "13device_bufferD1Ev") &&
           !is_member(symbol, "13device_bufferD2Ev");
  });
  return symbols;
}

void hook_rmm(Recorder& recorder, const LoadedLibrary& library, const std::vector<std::string>& symbols) {
  void* handle = library.pin();
  if (handle == nullptr) return;
  const auto is_defined = [&](const std::string& symbol) {
    return library.holds(dlsym(handle, symbol.c_str()));
  };
  if (std::ranges::none_of(symbols, is_defined)) {
    dlclose(handle);
  } else if (!redirect(recorder, library, handle)) {
    report_unknown_layout(recorder);
  }
}

}  // namespace culprit

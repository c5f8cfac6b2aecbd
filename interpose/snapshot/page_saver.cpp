#include "interpose/snapshot/page_saver.h"

#include <format>
#include <future>

namespace culprit {
namespace {

// Filling a file's pages is what takes the time.
constexpr size_t writing_threads = 8;

std::vector<Range> pages_of(std::span<const Range> ranges) {
  std::vector<Range> pages;
  for (const Range range : ranges) {
    for (Address begin = range.begin; begin < range.end(); begin = begin + PageReader::page_size) {
      pages.push_back({begin, std::min(PageReader::page_size, range.end() - begin)});
    }
  }
  return pages;
}

Transfer upload(Range to, Hash contents) {
  return {{{}, Space::pageable, to.size}, {to.begin, Space::device, to.size}, contents, true};
}

}  // namespace

void throw_no_room() { throw NoSnapshot("the trace has no room for it"); }

void throw_pause_too_long() { throw NoSnapshot("it would pause the program for longer than --max-pause"); }

std::vector<Hash> PageSaver::save(std::span<const Range> pages, Deadline deadline) {
  std::vector<Hash> names(pages.size());
  for (size_t first = 0; first < pages.size(); first += PageReader::pages_at_once) {
    if (std::chrono::steady_clock::now() > deadline) throw_pause_too_long();
    const std::vector<Bytes> contents =
        reader_.read(pages.subspan(first, std::min(PageReader::pages_at_once, pages.size() - first)));
    const auto write_share = [&](size_t share) {
      for (size_t index = share; index < contents.size(); index += writing_threads) {
        const auto name = writer_.pages().save(contents[index]);
        if (!name) throw_no_room();
        names[first + index] = *name;
      }
    };
    std::vector<std::future<void>> shares;
    for (size_t share = 0; share < std::min(writing_threads, contents.size()); ++share) {
      shares.push_back(std::async(std::launch::async, write_share, share));
    }
    for (std::future<void>& share : shares) share.get();
  }
  return names;
}

std::vector<Transfer> PageSaver::save_allocations(std::span<const Range> allocations, Deadline deadline,
                                                  uint64_t most_bytes, Sizes& sizes) {
  const std::vector<Range> pages = pages_of(allocations);
  std::vector<Hash> keys = reader_.fingerprints(pages);
  std::unordered_map<Hash, Hash> wanted;
  std::vector<Range> changed;
  std::vector<Hash> changed_keys;
  for (size_t index = 0; index < pages.size(); ++index) {
    Hash& key = keys[index];
    if (key == Hash{}) continue;
    // Zeros at a page's end leave no mark on its fingerprint.
    key.high += pages[index].size;
    const auto known = saved_.find(key);
    if (!wanted.emplace(key, known != saved_.end() ? known->second : Hash{}).second) continue;
    sizes.held += pages[index].size;
    if (known != saved_.end()) continue;
    sizes.written += pages[index].size;
    changed.push_back(pages[index]);
    changed_keys.push_back(key);
  }
  if (sizes.written > most_bytes) {
    throw NoSnapshot(std::format("it needs {}, and --max-size leaves {}", format_size(sizes.written),
                                 format_size(most_bytes)));
  }
  for (size_t index = 0; const Hash name : save(changed, deadline)) wanted[changed_keys[index++]] = name;
  saved_ = std::move(wanted);

  std::vector<Transfer> uploads;
  for (size_t index = 0; index < pages.size(); ++index) {
    if (keys[index] != Hash{}) uploads.push_back(upload(pages[index], saved_.at(keys[index])));
  }
  return uploads;
}

// They are small, and need not be aligned.
std::vector<Transfer> PageSaver::save_variables(std::span<const Global> variables) {
  std::vector<Transfer> uploads;
  for (const Global& variable : variables) {
    for (const Range page : pages_of({&variable.range, 1})) {
      const auto name = writer_.pages().save(reader_.read({&page, 1}).front());
      if (!name) throw_no_room();
      uploads.push_back(upload(page, *name));
    }
  }
  return uploads;
}

}  // namespace culprit

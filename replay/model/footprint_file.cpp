#include "replay/model/footprint_file.h"

#include <fcntl.h>

#include <cstring>
#include <system_error>

#include "base/error.h"
#include "base/log.h"
#include "base/temporary_folder.h"

// One packed blob of 64-bit words, in the order of `walk`.

namespace culprit {
namespace {

// "cpfoot" and a version. Footprints of another version are measured again.
constexpr uint64_t magic = 0x0001'746f'6f66'7063;

struct WordWriter {
  std::vector<uint64_t> words;

  template <class Value>
  void word(const Value& value, uint64_t /*most*/ = 0) {
    words.push_back(static_cast<uint64_t>(value));
  }
  static bool has_ended() { return false; }
  void size(const auto& list) { words.push_back(list.size()); }
  void optional(const std::optional<Hash>& hash) {
    words.insert(words.end(), {hash ? 1U : 0U, hash.value_or(Hash{}).low, hash.value_or(Hash{}).high});
  }
};

struct WordReader {
  Bytes rest;

  template <class Value>
  void word(Value& value, uint64_t most = UINT64_MAX) {
    uint64_t raw = 0;
    if (rest.size() < sizeof raw) throw BadInput("truncated");
    std::memcpy(&raw, rest.data(), sizeof raw);
    rest = rest.subspan(sizeof raw);
    if (raw > most) throw BadInput("out of range");
    value = static_cast<Value>(raw);
  }
  bool has_ended() const { return rest.empty(); }
  void size(auto& list) {
    size_t count = 0;
    word(count, rest.size() / sizeof(uint64_t));
    list.resize(count);
  }
  void optional(std::optional<Hash>& hash) {
    bool present = false;
    Hash value;
    word(present);
    word(value.low);
    word(value.high);
    if (present) hash = value;
  }
};

void walk_accesses(auto& io, auto& accesses) {
  io.size(accesses);
  for (auto& access : accesses) {
    io.word(access.span.range.begin.value);
    io.word(access.span.range.size, uint64_t{1} << 60);
    io.word(access.span.mask);
    io.word(access.kind, static_cast<uint64_t>(AccessKind::assumed_write));
  }
}

void walk(auto& io, auto& footprints, const Model& model) {
  io.size(footprints.without_sanitizer);
  for (auto& letter : footprints.without_sanitizer) io.word(letter);
  io.word(footprints.fault.value);
  io.word(footprints.faulted.value, model.operations().size());
  io.word(footprints.last_measured.value, model.operations().size());
  walk_accesses(io, footprints.foreign);
  io.size(footprints.readbacks);
  for (auto& hash : footprints.readbacks) io.optional(hash);
  io.size(footprints.launches);
  for (auto& footprint : footprints.launches) {
    io.word(footprint.uses_shared_memory);
    io.word(footprint.may_vary);
    io.word(footprint.partly_blind);
    walk_accesses(io, footprint.accesses);
  }
  // Packs from before 0.4.0 end here.
  if (io.has_ended()) return;
  for (auto& footprint : footprints.launches) {
    io.size(footprint.jumps);
    for (auto& jump : footprint.jumps) {
      io.word(jump.into.begin.value, uint64_t{1} << 60);
      io.word(jump.into.size, uint64_t{1} << 60);
      io.word(jump.from.value);
    }
  }
}

}  // namespace

std::string serialize(const Footprints& footprints, const Model& model) {
  WordWriter writer{{magic, model.trace().id.value}};
  walk(writer, footprints, model);
  const Bytes words = std::as_bytes(std::span(writer.words));
  const std::vector<std::byte> packed = pack_blob(hash_of(words), words);
  return {reinterpret_cast<const char*>(packed.data()), packed.size()};
}

std::optional<Footprints> deserialize(Bytes bytes, const Model& model) {
  try {
    BlobStore store;
    WordReader reader{store.get(store.add({.kind = RecordKind::packed_blob, .payload = bytes}))};
    uint64_t found_magic = 0;
    TraceId trace;
    reader.word(found_magic);
    reader.word(trace.value);
    if (found_magic != magic || trace != model.trace().id) return std::nullopt;
    Footprints footprints;
    walk(reader, footprints, model);
    if (footprints.launches.size() != model.operations().size() + 1 ||
        footprints.readbacks.size() != model.readbacks().size()) {
      return std::nullopt;
    }
    return footprints;
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

std::filesystem::path footprints_path(std::filesystem::path trace) {
  return trace.replace_extension(".footprints");
}

void save_footprints(const Footprints& footprints, const Model& model) {
  const std::filesystem::path path = footprints_path(model.trace().path);
  if (path == model.trace().path) return;
  // As private as the trace, and a link in its place is not followed.
  if (!Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600))) return;
  try {
    replace_file(path, [&](std::ostream& out) { out << serialize(footprints, model); });
  } catch (const std::system_error& problem) {
    say(std::format("cannot save {}: {}", path.string(), problem.code().message()));
  }
}

std::optional<Footprints> load_footprints(const Model& model) {
  try {
    const std::string_view attached = model.trace().attachment(attached_footprints).value_or("");
    // They may be another GPU's.
    if (auto footprints =
            attached.empty() ? std::nullopt : deserialize(std::as_bytes(std::span(attached)), model))
      return footprints;
    return deserialize(MappedFile(footprints_path(model.trace().path)).bytes(), model);
  } catch (const BadInput&) {
    return std::nullopt;
  }
}

}  // namespace culprit

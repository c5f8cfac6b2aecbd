// Saved footprints come back whole, or not at all.

#include "replay/model/footprint_file.h"

#include "checks.h"
#include "tests/support/files.h"
#include "tests/support/measured_program.h"

namespace culprit::testing {
namespace {

namespace fs = std::filesystem;

class FootprintFile : public ::testing::Test, protected MeasuredProgram {
 protected:
  FootprintFile() {
    const StreamId one = stream();
    const Region data = zeroed();
    footprint(kernel(one, "first", {reading(data, 0xf0f0), updating(part(data, 3, 5))})).may_vary = true;
    footprint(kernel(one, "second", {{{data.extent()}, AccessKind::assumed_write}})).partly_blind = true;
    read_back(one, data);
    footprint(launch(one)).uses_shared_memory = true;
    faults_at(last(), {writing(pageable(4))});
    read_back(one, data);
    trace().path = folder / "app.culprit";
    footprints().readbacks.back().reset();
    footprints().without_sanitizer = "refusé";
  }

  std::optional<Footprints> parsed(std::string_view bytes) { return deserialize(bytes_of(bytes), model()); }

  bool survives(const auto& change) {
    Footprints changed = footprints();
    change(changed);
    return parsed(serialize(changed, model())).has_value();
  }

  ScratchFolder folder;
  fs::path path = folder / "app.footprints";
};

TEST_F(FootprintFile, RoundTripsThroughAPrivateFileBesideTheTrace) {
  EXPECT_FALSE(load_footprints(model()));
  save_footprints(footprints(), model());
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_TRUE(load_footprints(model()) == footprints());
}

TEST_F(FootprintFile, ReplacesALongerOne) {
  write_file(path, std::string(10'000, 'x'));
  EXPECT_FALSE(load_footprints(model()));
  save_footprints(footprints(), model());
  EXPECT_TRUE(load_footprints(model()) == footprints());
}

TEST_F(FootprintFile, IsNotWrittenThroughALink) {
  write_file(folder / "precious", "precious");
  fs::create_symlink(folder / "precious", path);
  save_footprints(footprints(), model());
  EXPECT_EQ(read_file(folder / "precious"), "precious");
}

TEST_F(FootprintFile, IsRefusedWhenCutShort) {
  const std::string whole = serialize(footprints(), model());
  for (size_t size = 0; size < whole.size(); ++size) ASSERT_FALSE(parsed(whole.substr(0, size))) << size;
}

TEST_F(FootprintFile, NoFlippedBitGivesOtherFootprints) {
  const std::string whole = serialize(footprints(), model());
  for (size_t bit = 0; bit < whole.size() * 8; ++bit) {
    std::string damaged = whole;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    const auto read = parsed(damaged);
    ASSERT_TRUE(!read || read == footprints()) << "bit " << bit;
  }
}

TEST_F(FootprintFile, IsRefusedUnlessItFitsTheTrace) {
  EXPECT_TRUE(survives([](Footprints&) {}));
  EXPECT_FALSE(survives([](Footprints& all) { all.launches.pop_back(); }));
  EXPECT_FALSE(survives([](Footprints& all) { all.readbacks.emplace_back(); }));
  EXPECT_FALSE(survives([](Footprints& all) { all.faulted = OpId{all.launches.size()}; }));
  EXPECT_FALSE(survives([](Footprints& all) { all.last_measured = OpId{all.launches.size()}; }));
  EXPECT_FALSE(survives([](Footprints& all) { all.foreign[0].span.range.size = UINT64_MAX; }));
}

TEST(FootprintOwner, IsTheTraceWithTheSameId) {
  const Model model(TraceBuilder().build());
  Trace twin = TraceBuilder().build();
  twin.id = TraceId{1};
  const std::string saved = serialize(blank_footprints(model), model);
  EXPECT_TRUE(deserialize(bytes_of(saved), model));
  EXPECT_FALSE(deserialize(bytes_of(saved), Model(std::move(twin))));
}

}  // namespace
}  // namespace culprit::testing

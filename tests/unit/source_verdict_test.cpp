// Host buffers that are changed or freed under their copy, on the pretend GPU.

#include "earned.h"

namespace culprit::testing {
namespace {

TEST_F(Earned, AChangedSourceWhoseResultVariesIsFound) {
  const OpId upload = copy(one, alloc(MemoryKind::pinned, 8), part(data, 0, 8));
  saw(sync(one), upload, Sighting::changed_source, "changed.");
  sum_noisily(one, data, result);
  read_back(one, result);
  expect_found(FindingKind::host_buffer_race, "with the later bytes");
}

class FreedSource : public Earned {
 protected:
  FreedSource() {
    Copy& batch = std::get<Copy>((*this)[upload].body);
    batch.batch = true;
    batch.transfers[0].read_during_call = false;
  }

  OpId free_source() { return saw(call("free", BareCall{}), upload, Sighting::freed_source, ""); }
  void use_the_upload() {
    run_kernel(one, "first", [&](Thread& thread) { thread.store(result, 0, thread.load(data, 0)); });
    read_back(one, result);
  }

  OpId upload = copy(one, pageable(8), part(data, 0, 8));
};

TEST_F(FreedSource, IsFoundThoughItsLaterBytesHappenToDoNoHarm) {
  saw(sync(one), upload, Sighting::changed_source, "changed.");
  run_kernel(one, "sign", [&](Thread& thread) { thread.store(result, 0, thread.load(data, 0) >> 31); });
  read_back(one, result);
  expect_found(FindingKind::host_buffer_race, "with poison in the bytes that changed");
}

TEST_F(FreedSource, IsFoundWithItsFreeThoughNoByteChanged) {
  const OpId free = free_source();
  use_the_upload();
  const Finding finding = expect_found(FindingKind::host_buffer_race, "with poison in the freed bytes");
  EXPECT_EQ(with_role(finding, Role::free), free);
  EXPECT_TRUE(has(finding.summary, "the host freed the 8 bytes"));
}

TEST_F(FreedSource, IsRefutedIfWhatItSentIsOverwrittenUnread) {
  free_source();
  memset(one, data);
  use_the_upload();
  expect(Verdict::clean, "1 suspect was refuted");
}

TEST_F(FreedSource, IsNoSuspectOnceItsCopyIsKnownComplete) {
  sync(one);
  free_source();
  use_the_upload();
  expect(Verdict::clean, "no suspects");
}

}  // namespace
}  // namespace culprit::testing

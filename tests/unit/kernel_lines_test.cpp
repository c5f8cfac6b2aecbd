// Source lines of GPU instructions, on cubins that the build makes of kernel_code.cu.

#include "diagnose/kernel_lines.h"

#include <gtest/gtest.h>

#include <format>
#include <random>
#include <set>

#include "base/elf.h"
#include "capture_format/cubin.h"
#include "capture_format/instructions.h"
#include "test_cubins.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

constexpr KernelId only{1};

Trace launching(const std::string& kernel, std::string_view cubin) {
  TraceBuilder program;
  program.launch(program.stream(), kernel);
  for (auto& [id, code] : program.trace().code) code.cubin = program.blob(bytes_of(cubin));
  return program.build();
}

class KernelLinesOf : public ::testing::TestWithParam<std::pair<const char*, uint32_t>> {
 protected:
  Bytes code_of(std::string_view kernel) const {
    return CallGraph(bytes_of(cubin)).reached_from(kernel).at(0).code;
  }
  std::set<std::string> places_in(const std::string& kernel) const {
    const Trace trace = launching(kernel, cubin);
    KernelLines lines(trace);
    std::set<std::string> places;
    const size_t size = code_of(kernel).size();
    for (uint64_t offset = 0; offset < size; offset += 16) places.insert(lines.place(only, offset));
    return places;
  }

  std::string cubin = cubin_named(GetParam().first);
};

INSTANTIATE_TEST_SUITE_P(Cubins, KernelLinesOf,
                         ::testing::Values(std::pair("lines_sm_80", 80U), std::pair("lines_sm_90", 90U),
                                           std::pair("lines_sm_120", 120U), std::pair("lines_debug", 90U),
                                           std::pair("lines_linked", 90U)),
                         [](const auto& cubin) { return cubin.param.first; });

TEST_P(KernelLinesOf, EachAccessHasItsOwnLine) {
  const Trace trace = launching("has_lines", cubin);
  KernelLines lines(trace);
  std::vector<std::string> places;
  for (const StrongAccess access : strong_accesses_in(code_of("has_lines"), GetParam().second))
    places.push_back(lines.place(only, access.offset));
  EXPECT_EQ(places, (std::vector{marked("first load"), marked("first store"), marked("inlined store")}));
}

TEST_P(KernelLinesOf, CodeFromTheToolkitHasTheLineThatCalledIt) {
  const std::set<std::string> places = places_in("uses_toolkit");
  EXPECT_TRUE(places.contains(marked("toolkit's atomic")));
  for (const std::string& place : places) EXPECT_TRUE(place.starts_with("kernel_code.cu:")) << place;
}

TEST_P(KernelLinesOf, ACalledFunctionHasItsOwnLines) {
  const Trace trace = launching("calls_out", cubin);
  KernelLines lines(trace);
  std::set<std::string> places;
  for (const auto& [name, code] : CallGraph(bytes_of(cubin)).reached_from("calls_out")) {
    for (const StrongAccess access : strong_accesses_in(code, GetParam().second))
      places.insert(instruction_place(lines.line(trace.kernels.at(only).code, name, access.offset), 0));
  }
  EXPECT_EQ(places, std::set{marked("called store")});
}

TEST_P(KernelLinesOf, AnOffsetOutsideTheKernelHasNoLine) {
  const Trace trace = launching("has_lines", cubin);
  for (const uint64_t offset : {uint64_t{code_of("has_lines").size()}, uint64_t{1} << 32, ~uint64_t{15}})
    EXPECT_EQ(KernelLines(trace).place(only, offset), std::format("+{:#x}", offset));
}

TEST(KernelLines, WithoutATableThePlaceIsTheOffset) {
  const std::string whole = cubin_named("lines_sm_90");
  for (const std::string& cubin :
       {cubin_named("sm_90"), whole.substr(0, whole.size() / 2), std::string("no")})
    EXPECT_EQ(KernelLines(launching("has_lines", cubin)).place(only, 0x20), "+0x20");

  Trace trace = launching("has_lines", whole);
  EXPECT_EQ(KernelLines(trace).place(KernelId{9}, 0x20), "+0x20");
  trace.blobs = {};
  EXPECT_EQ(KernelLines(trace).place(only, 0x20), "+0x20");
}

TEST(KernelLines, ADamagedCubinGivesALineOrTheOffset) {
  const std::string whole = cubin_named("lines_sm_90");
  std::set<bool> had_line;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::string cubin = whole;
    for (int flips = 0; flips < 100; ++flips) cubin[random() % cubin.size()] = static_cast<char>(random());
    had_line.insert(KernelLines(launching("has_lines", cubin)).place(only, 0x20) != "+0x20");
  }
  EXPECT_EQ(had_line, (std::set{false, true}));
}

// No compiler writes this row, but damage can.
TEST(KernelLines, ARowThatDefinesAFileInTheCompilationFolderDoesNoHarm) {
  constexpr std::string_view defines_file("\0\6\3a\0\0\0\0", 8);
  const std::string whole = cubin_named("lines_sm_90");
  const auto table = section_named(bytes_of(whole), ".debug_line").value_or(Elf64_Shdr{});
  const std::string undamaged = KernelLines(launching("has_lines", whole)).place(only, 0x20);
  std::set<std::string> places;
  for (uint64_t offset = 0; offset + defines_file.size() <= table.sh_size; ++offset) {
    std::string cubin = whole;
    cubin.replace(table.sh_offset + offset, defines_file.size(), defines_file);
    places.insert(KernelLines(launching("has_lines", cubin)).place(only, 0x20));
  }
  EXPECT_TRUE(undamaged.starts_with("kernel_code.cu:")) << undamaged;
  EXPECT_TRUE(places.contains(undamaged));
  EXPECT_TRUE(places.contains("+0x20"));
}

}  // namespace
}  // namespace culprit::testing

// What a finding leads with. The stacks and names are those of recordings of PyTorch 2.11 and libcudf 26.4.

#include "report/text_report.h"

#include <sys/stat.h>

#include <sstream>

#include "checks.h"
#include "diagnose/identity.h"
#include "diagnose/names.h"
#include "diagnose/source_files.h"
#include "report/table.h"
#include "report/wrapping.h"
#include "tests/support/files.h"
#include "tests/support/trace_builder.h"

namespace culprit::testing {
namespace {

namespace fs = std::filesystem;

constexpr const char* multiply =
    "void at::native::vectorized_elementwise_kernel<4, at::native::AUnaryFunctor<float, float, float, "
    "at::native::binary_internal::MulFunctor<float> >, std::array<char*, 2ul> >(int, std::array<char*, 2ul>)";
constexpr const char* sum =
    "void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float, at::native::func_wrapper_t<float, "
    "at::native::sum_functor<float, float, float>::operator()(at::TensorIterator&)::{lambda(float, "
    "float)#1}>, "
    "unsigned int, float, 4, 4> >(at::native::ReduceOp<float>)";
constexpr const char* convolve =
    "sm80_xmma_fprop_implicit_gemm_f32f32_f32f32_f32_nchwkcrs_nchw_tilesize32x32x8_stage3_warpsize1x2x1_g1_"
    "ffma_"
    "aligna4_alignc4_execute_kernel__5x_cudnn";

struct Native {
  std::string binary;
  SourceLine source;
};

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

class Reading : public ::testing::Test, protected TraceBuilder {
 protected:
  Reading() {
    std::string text;
    for (int line = 1; line <= 50; ++line) text += std::format("\tstatement_{}()\r\n", line);
    write_file(script, text);
    trace().process.started_unix_nanoseconds = std::numeric_limits<int64_t>::max();
  }

  OpId from(OpId operation, const std::vector<Native>& natives, const std::vector<SourceLine>& managed = {}) {
    Stack stack{.id = StackId{static_cast<uint32_t>(trace().stacks.size() + 1)}, .managed = managed};
    for (const auto& [path, source] : natives) {
      const BinaryId binary{static_cast<uint32_t>(trace().binaries.size() + 1)};
      trace().binaries[binary] = {binary, path, {1}};
      stack.names.push_back({static_cast<uint32_t>(stack.frames.size()), source});
      stack.frames.push_back({binary, 0x421b8d4});
    }
    (*this)[operation].stack = stack.id;
    trace().stacks[stack.id] = stack;
    return operation;
  }
  OpId from_torch(OpId operation, const std::string& entry, int line) {
    return from(operation,
                {{libtorch, {"at::native::gpu_kernel_impl_nocast<at::native::MulFunctor<float> >"}},
                 {libtorch, {"at::_ops::copy_::call"}},
                 {libtorch, {entry}},
                 {libtorch, {"pybind11::cpp_function::dispatcher"}}},
                {{"Module._call_impl", packages + "torch/nn/modules/module.py", 1790},
                 {"prefetch", script, line},
                 {"main", script, 39},
                 {"<module>", script, 50},
                 {"_run_code", "/usr/lib/python3.12/runpy.py", 88}});
  }
  OpId from_cudf(OpId operation, int line = 238) {
    return from(operation,
                {{libcudf, {}},
                 {libcudf, {"cudf::detail::memcpy_async"}},
                 {libcudf, {"std::__future_base::_State_baseV2::_M_do_set"}},
                 {libcudf, {"cudf::io::read_parquet"}},
                 {"/bin/work", {"std::function<void ()>::operator()", "/usr/include/c++/13/functional", 5}},
                 {"/bin/work", {"load", "work.cpp", line}},
                 {"/bin/work", {"main", "work.cpp", 593}}});
  }
  OpId again(OpId earlier) {
    const OpId copy = launch(one);
    (*this)[copy].stack = (*this)[earlier].stack;
    return copy;
  }

  static Ledger race(OpId first, OpId second) {
    Ledger ledger{.search = SearchKind::other};
    ledger.add({.kind = FindingKind::race, .operations = {{Role::first, first}, {Role::second, second}}})
        .suspect = Suspect{.kind = FindingKind::race, .operation = second, .other = first};
    return ledger;
  }
  std::string text_of(const Ledger& ledger) {
    Symbolizer symbols(trace(), {});
    return text_report(trace(), symbols, worded(trace(), ledger, &symbols));
  }
  std::string short_name_of(const std::string& kernel) {
    return short_name(trace(), (*this)[launch(one, kernel)]);
  }

  std::string packages = "/venv/lib/python3.12/site-packages/";
  std::string libtorch = packages + "torch/lib/libtorch_cuda.so";
  std::string libcudf = "/opt/cudf/libcudf.so";
  ScratchFolder folder;
  std::string script = folder / "train.py";
  StreamId one = stream();
  StreamId other = stream();
};

TEST_F(Reading, ALongNameKeepsTheArgumentsThatTellKernelsApart) {
  EXPECT_EQ(short_name_of(multiply), "at::native::vectorized_elementwise_kernel<MulFunctor<float>>");
  EXPECT_TRUE(name_matches(trace(), (*this)[last()], short_name_of(multiply)));
  EXPECT_EQ(short_name_of(sum), "at::native::reduce_kernel<sum_functor<float>>");
  EXPECT_EQ(short_name_of("void cudf::io::parquet::detail::gpuEncodePageLevels<128, (cudf::level)2>(bool)"),
            "cudf::io::parquet::detail::gpuEncodePageLevels<128,2>");
  EXPECT_EQ(short_name_of("void scale<float, 4>(float*)"), "scale<float, 4>");
  for (const char* odd : {"<", "(", ")", "<,", "<>", "decltype", "a<(", "BinaryFunctor<"}) {
    std::string name;
    while (name.size() < 100'000) name += odd;
    EXPECT_LE(short_name_of(name).size(), name.size() + 8);
  }
}

TEST_F(Reading, APyTorchKernelIsNamedByTheOperatorThatTheScriptCalled) {
  for (const auto& [entry, name] : {std::pair("mul_Tensor", "mul"),
                                    {"mul_out", "mul"},
                                    {"fill__Scalar", "fill_"},
                                    {"sum_dim_IntList", "sum"},
                                    {"_int_mm", "_int_mm"},
                                    {"convolution_backward", "convolution_backward"}}) {
    const OpId kernel = from_torch(launch(one, multiply), std::format("at::_ops::{}::call", entry), 17);
    Symbolizer symbols(trace(), {});
    EXPECT_EQ(familiar_name(trace(), symbols, trace()[kernel]), std::string("aten::") + name);
  }
}

TEST_F(Reading, TheScriptsLinesLeadAndTheFrameworkIsFolded) {
  const Ledger ledger = race(from_torch(launch(one, multiply), "at::_ops::mul_Tensor::call", 17),
                             from_torch(launch(other, convolve), "at::_ops::conv2d::call", 18));
  const std::string text = text_of(ledger);
  EXPECT_TRUE(text.starts_with("race: aten::conv2d needs aten::mul to run first")) << text;
  for (const char* part : {"prefetch  train.py:17\n", "main  train.py:39\n", " 17 | statement_17()\n",
                           " 18 | statement_18()\n", "via aten::mul (5 frames folded)\n"})
    EXPECT_TRUE(has(text, part));
  for (const char* noise : {"pybind11", "libtorch", "module.py", "runpy", "<module>", "  library  "})
    EXPECT_FALSE(has(text, noise)) << text;
  for (const std::string& line : lines_of(text)) EXPECT_LE(line.size(), 120U) << line;

  Symbolizer symbols(trace(), {});
  const Finding& finding = ledger.entries[0].finding;
  EXPECT_TRUE(has(text, "  id      " + finding_id(trace(), symbols, finding) + '\n'));
  // As in a log or an exported program.
  EXPECT_FALSE(has(finding_text(trace(), symbols, finding), "statement_"));
}

// As when a prefetcher lacks record_stream: the reader runs on autograd's thread, which has no Python frames.
TEST_F(Reading, AReusedTensorHasItsCauseLinesAndFixInFifteenLines) {
  const Range range{alloc().address, 256};
  const auto block = [&](Block::Event event, int line) {
    return from_torch(call("tensor", Block{event, Pool::pytorch, range, other}), "c10::cuda::allocate", line);
  };
  const OpId made = block(Block::Event::made, 17);
  from(launch(one, "fill"), {},
       {{"backward", packages + "torch/autograd/__init__.py", 374}, {"main", script, 42}});
  const OpId read = from(on_thread(2).launch(one, "wgrad_alg0_engine"),
                         {{packages + "libcudnn_engines_precompiled.so.9", {}},
                          {libtorch, {"at::_ops::convolution_backward::call"}},
                          {libtorch, {"torch::autograd::Engine::thread_main"}}});
  on_thread(1);
  const OpId freed = block(Block::Event::freed, 39);
  const OpId reused = block(Block::Event::made, 17);
  const OpId upload = from_torch(copy(other, pageable(), alloc()), "at::_ops::to_dtype_layout::call", 17);
  Ledger ledger = race(read, upload);
  Entry& entry = ledger.entries[0];
  entry.finding.operations.insert(entry.finding.operations.end(),
                                  {{Role::allocation, made}, {Role::free, freed}, {Role::reuse, reused}});
  entry.suspect->allocation = made;
  entry.suspect->release = freed;
  entry.suspect->neighbour = reused;
  entry.suspect->bytes = {Span{range}};

  const std::vector<std::string> lines = lines_of(text_of(ledger));
  std::string start;
  // The program's own last line comes before them.
  for (size_t index = 0; index < 14; ++index) start += lines.at(index) + '\n';
  for (const char* part :
       {"that aten::convolution_backward reads", "42 | statement_42()", "17 | statement_17()",
        "in that line's backward pass", "call record_stream(stream "})
    EXPECT_TRUE(has(start, part));

  // Where the script has gone on to something else, its last line did not start the pass.
  from_torch(OpId{read.value - 1}, "at::_ops::mul_Tensor::call", 41);
  EXPECT_FALSE(has(text_of(ledger), "backward pass"));
}

TEST_F(Reading, ALibrarysCallIsNamedAndMarkedIfItHoldsTheWholeFinding) {
  const OpId first = from_cudf(launch(one));
  const OpId second = from_cudf(launch(other));
  const std::string text = text_of(race(first, second));
  EXPECT_TRUE(has(text, "load  work.cpp:238\n"));
  EXPECT_TRUE(has(text, "via cudf::io::read_parquet (5 frames folded)\n"));
  EXPECT_TRUE(has(text, "  library  all of it happens inside one call of cudf::io::read_parquet"));
  EXPECT_FALSE(has(text, "libcudf.so+"));

  // The user's loop calls it again, and then another line does.
  const OpId repeated = again(first);
  EXPECT_FALSE(has(text_of(race(second, repeated)), "  library  "));
  EXPECT_FALSE(has(text_of(race(repeated, from_cudf(launch(other), 239))), "  library  "));
}

TEST_F(Reading, AKernelThatTritonLaunchesIsNotTakenForTheLibrarys) {
  const auto racy = [&](const std::string& launcher) {
    Ledger ledger{.search = SearchKind::other};
    ledger.add(
        {.kind = FindingKind::kernel_race,
         .summary = "it races",
         .operations = {{Role::guilty, from(launch(one), {{launcher, {"launch"}}}, {{"main", script, 3}})}}});
    return text_of(ledger);
  };
  EXPECT_TRUE(has(racy(libtorch), "  library  "));
  EXPECT_FALSE(has(racy("/cache/__triton_launcher.so"), "  library  "));
}

TEST_F(Reading, AnUndecidedSuspectHasItsIdAndTheUsersLines) {
  Ledger ledger = race(from_cudf(launch(one)), from_cudf(launch(other), 240));
  ledger.entries[0].resolution = Undecided{};
  const std::string text = text_of(ledger);
  EXPECT_TRUE(has(text, "work.cpp:240"));
  EXPECT_TRUE(has(text, "id:race-"));
}

TEST_F(Reading, AKernelsLineIsQuotedOnceEvenFromAPack) {
  Ledger ledger = race(launch(one), launch(other));
  ledger.entries[0].finding.instructions = {{.launch = last(), .file = script, .line = 7}};
  const std::string text = text_of(ledger);
  EXPECT_TRUE(has(text, "thread (0,0,0)\n          7 | statement_7()\n"));
  Ledger packed{.search = SearchKind::other};
  packed.add(worded(trace(), ledger).findings.at(0));
  EXPECT_EQ(text_of(packed), text);
}

TEST_F(Reading, AnExcerptLosesItsIndentAndEndsWithTheFile) {
  const auto lines = source_excerpt(trace(), {.file = script, .line = 49}, 2);
  ASSERT_EQ(lines.size(), 4U);
  EXPECT_EQ(lines[0].number, 47);
  EXPECT_EQ(lines[3].text, "statement_50()");
  for (const int line : {-1, 0, 51, std::numeric_limits<int>::max()})
    EXPECT_TRUE(source_excerpt(trace(), {.file = script, .line = line}, 2).empty()) << line;
}

TEST_F(Reading, ATraceCanQuoteNothingButSourceAsItWas) {
  const auto quotes = [&](const fs::path& file) {
    return !source_excerpt(trace(), {.file = file, .line = 1}).empty();
  };
  write_file(folder / "token", "secret\n");
  fs::create_symlink(folder / "token", folder / "link.py");
  ASSERT_EQ(mkfifo((folder / "pipe.py").c_str(), 0600), 0);
  fs::create_directory(folder / "folder.py");
  write_file(folder / "huge.py", "x\n");
  fs::resize_file(folder / "huge.py", 5 << 20);
  for (const char* name : {"token", "link.py", "pipe.py", "folder.py", "huge.py", "absent.py"})
    EXPECT_FALSE(quotes(folder / name)) << name;
  EXPECT_FALSE(quotes((folder / "token").string() + std::string("\0.py", 4)));

  EXPECT_TRUE(quotes(script));
  trace().process.started_unix_nanoseconds = 1;
  EXPECT_FALSE(quotes(script));
}

TEST_F(Reading, SourceStaysTextAndFits) {
  write_file(script, "\x1b[2J" + std::string(500, 'x') + '\n');
  const std::string text = text_of(race(from_torch(launch(one), "f", 1), launch(other)));
  EXPECT_TRUE(has(text, "1 | \\x1b[2Jxxx"));
  for (const std::string& line : lines_of(text)) EXPECT_LE(line.size(), 120U) << line;
}

TEST_F(Reading, TheRerunCommandIsNeverBroken) {
  Ledger ledger = race(launch(one), launch(other));
  std::string& command = ledger.entries[0].finding.command;
  while (command.size() < 300) command += "--word  'a b' ";
  command += "end";
  EXPECT_TRUE(has(text_of(ledger), command + '\n'));
}

TEST(Wrapping, BreaksBetweenWordsButNotInAPathOrACommand) {
  const std::string full(110, 'a');
  const std::string path = '/' + std::string(130, 'p');
  EXPECT_EQ(wrapped("note: ", full + " bcd efg"), "note: " + full + " bcd\n    efg\n");
  EXPECT_EQ(wrapped("note: ", full + " `b c d`, e"), "note: " + full + "\n    `b c d`, e\n");
  EXPECT_EQ(wrapped("", "in " + path), "in\n    " + path + '\n');
  EXPECT_EQ(wrapped("", "run: culprit check " + path + " --x"), "run:\n    culprit check " + path + " --x\n");
  EXPECT_EQ(wrapped("", std::string(119, 'a') + "éb"), std::string(119, 'a') + "\n    éb\n");
}

TEST(Wrapping, ATableThatIsTooWideKeepsItsFirstColumnsAndEveryCell) {
  const std::string kernel(70, 'k');
  const std::string place(50, 'p');
  EXPECT_EQ(table_text({{"a", kernel, "x"}, {"bcd", "", "y"}}),
            "  a    " + kernel + "  x\n  bcd  " + std::string(70, ' ') + "  y\n");
  EXPECT_EQ(table_text({{"a", kernel, place}, {"bcd", "", "y"}}),
            "  a    " + kernel + "\n       " + place + "\n  bcd  y\n");
  EXPECT_EQ(table_text({{kernel, place}}), "  " + kernel + "\n    " + place + '\n');
  EXPECT_EQ(unwrapped_table_text({{kernel, place}}), "  " + kernel + "  " + place + '\n');
}

}  // namespace
}  // namespace culprit::testing

#include "capture_format/control_flow.h"

#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "base/search.h"

namespace culprit {
namespace {

constexpr uint64_t bra = 0x147;
constexpr uint64_t exit_thread = 0x14d;
constexpr uint64_t ret = 0x150;
constexpr uint64_t call_relative = 0x144;
// These are with their kinds of operands.
constexpr uint64_t plain_bra = 0x947;
constexpr uint64_t uniform_bra = 0x547;
constexpr uint64_t direct_call = 0x944;

// A predicate operand is its number, and a fourth bit that negates it.
constexpr uint64_t true_predicate = 7;
constexpr uint64_t zero_register = 0xff;

uint64_t guard_of(MachineInstruction instruction) { return instruction.low >> 12 & 0xf; }
uint64_t predicate_operand_of(MachineInstruction instruction) { return instruction.high >> 23 & 0xf; }

bool jumps_indirectly(MachineInstruction instruction) {
  // BRX, JMP, JMX, BRXU and JMXU.
  constexpr std::array<uint64_t, 5> opcodes{0x149, 0x14a, 0x14c, 0x158, 0x159};
  return contains(opcodes, instruction.opcode()) ||
         (instruction.opcode() == call_relative && instruction.opcode_with_operand_kinds() != direct_call);
}

// Of BRA and CALL. The distance is in words from the next instruction, and lies in two fields.
size_t target_of(MachineInstruction instruction, size_t index) {
  const int64_t words = (static_cast<int64_t>(instruction.low) >> 34) * 256 +
                        static_cast<int64_t>(instruction.low >> 16 & 0xff);
  return index + 1 + static_cast<size_t>(words / 4);
}

// Whether a BRA, EXIT or RET has no condition but its guard. BRA.DIV, for one, has.
bool depends_only_on_guard(MachineInstruction instruction) {
  return predicate_operand_of(instruction) == true_predicate &&
         (instruction.opcode() != bra ||
          (instruction.opcode_with_operand_kinds() == plain_bra && (instruction.low >> 32 & 3) == 0));
}

// What an instruction overwrites, from its destination register on.
struct Outputs {
  uint64_t opcode = 0;
  bool is_uniform = false;
  uint64_t registers = 0;
  int predicates = 0;
};

// The usual ones at the start of a kernel. Any other counts as overwriting everything.
constexpr auto known_outputs = std::to_array<Outputs>({
    {0x002, false, 1},     // MOV
    {0x00c, false, 0, 2},  // ISETP
    {0x010, false, 1, 2},  // IADD3
    {0x011, false, 1, 1},  // LEA
    {0x012, false, 1, 1},  // LOP3
    {0x016, false, 1},     // PRMT
    {0x019, false, 1},     // SHF
    {0x024, false, 1, 1},  // IMAD
    {0x025, false, 2, 1},  // IMAD.WIDE
    {0x02d},               // PREEXIT
    {0x02e},               // ACQBULK
    {0x082, true, 1},      // UMOV
    {0x08c, true, 0, 2},   // UISETP
    {0x096, true, 1},      // UPRMT
    {0x0b9, true, 1},      // ULDC
    {0x118},               // NOP
    {0x119, false, 1},     // S2R
    {0x145},               // BSSY
    {bra},
    {exit_thread},
    {0x181, false, 4, 1},  // LDG
    {0x182, false, 1},     // LDC
    {0x1ac, true, 1},      // LDCU
    {0x1c3, true, 1},      // S2UR
});

// The registers and predicates that follow from the arguments alone.
class KnownValues {
 public:
  KnownValues(Bytes arguments, uint32_t compute_capability)
      : arguments_(arguments),
        arguments_at_(compute_capability < 100 ? 0x210 : 0x380),
        uniform_zero_(compute_capability < 100 ? 0x3f : zero_register) {}

  std::optional<bool> predicate(bool is_uniform, uint64_t operand) const {
    const bool negated = operand >> 3 != 0;
    if ((operand & 7) == true_predicate) return !negated;
    const bool* known = value_at(predicates_, {is_uniform, operand & 7});
    return known != nullptr ? std::optional(*known != negated) : std::nullopt;
  }

  std::optional<bool> takes_branch(MachineInstruction branch) const {
    if (depends_only_on_guard(branch)) return predicate(false, guard_of(branch));
    if (branch.opcode_with_operand_kinds() != uniform_bra || !always_runs(branch) ||
        predicate_operand_of(branch) != true_predicate)
      return std::nullopt;
    return predicate(true, branch.low >> 24 & 0xf);
  }

  void run(MachineInstruction instruction) {
    const Outputs* outputs = first_with(known_outputs, instruction.opcode(), &Outputs::opcode);
    if (outputs == nullptr) {
      registers_.clear();
      predicates_.clear();
      return;
    }
    const bool is_uniform = outputs->is_uniform;
    const uint64_t destination = instruction.low >> 16 & 0xff;
    const uint64_t registers =
        is_constant_load(instruction) ? words_loaded_by(instruction) : outputs->registers;
    for (uint64_t word = 0; word < registers; ++word)
      set(registers_, {is_uniform, destination + word}, result_of(instruction, is_uniform, word));
    if (outputs->predicates == 0) return;
    set(predicates_, {is_uniform, instruction.high >> 17 & 7}, comparison(instruction, is_uniform));
    if (outputs->predicates == 2) predicates_.erase({is_uniform, instruction.high >> 20 & 7});
  }

 private:
  // Whether it is a uniform one, and its number.
  using Name = std::pair<bool, uint64_t>;
  enum LoadSize : uint8_t { unsigned_byte = 0, one_word = 4 };

  template <class Value>
  static void set(std::map<Name, Value>& values, Name name, std::optional<Value> value) {
    values.erase(name);
    if (value) values.emplace(name, *value);
  }

  static bool is_constant_load(MachineInstruction instruction) {
    return contains(std::array<uint64_t, 3>{0x0b9, 0x182, 0x1ac}, instruction.opcode());
  }
  static uint64_t size_of(MachineInstruction load) { return load.high >> 9 & 7; }
  static uint64_t words_loaded_by(MachineInstruction load) {
    return size_of(load) > one_word ? uint64_t{1} << (size_of(load) - one_word) : 1;
  }

  std::optional<uint32_t> value(bool is_uniform, uint64_t number) const {
    if (number == (is_uniform ? uniform_zero_ : zero_register)) return 0;
    const uint32_t* known = value_at(registers_, {is_uniform, number});
    return known != nullptr ? std::optional(*known) : std::nullopt;
  }

  std::optional<uint32_t> result_of(MachineInstruction instruction, bool is_uniform, uint64_t word) const {
    if (!always_runs(instruction)) return std::nullopt;
    if (is_constant_load(instruction)) return argument(instruction, word);
    // PRMT and UPRMT with this selector extend the sign of a byte, which is how a bool is widened.
    const bool widens =
        contains(std::array<uint64_t, 2>{0x816, 0x896}, instruction.opcode_with_operand_kinds()) &&
        instruction.low >> 32 == 0x8880;
    const auto byte = widens ? value(is_uniform, instruction.low >> 24 & 0xff) : std::nullopt;
    return byte && *byte < 0x80 ? byte : std::nullopt;
  }

  std::optional<uint32_t> argument(MachineInstruction load, uint64_t word) const {
    constexpr uint64_t uldc = 0xab9;
    constexpr uint64_t ldc = 0xb82;
    constexpr uint64_t ldcu = 0x7ac;
    const uint64_t form = load.opcode_with_operand_kinds();
    const bool has_no_index =
        form == uldc || ((form == ldc || form == ldcu) && (load.low >> 24 & 0xff) == zero_register);
    const bool is_in_first_bank = (load.low >> 54 & 0x1f) == 0;
    const uint64_t address = (form == ldcu ? load.low >> 37 & 0x1ffff : load.low >> 38 & 0xffff) + 4 * word;
    const uint64_t bytes = size_of(load) == unsigned_byte ? 1 : 4;
    if (!has_no_index || !is_in_first_bank || (bytes != 1 && size_of(load) < one_word) ||
        address < arguments_at_ || address - arguments_at_ + bytes > arguments_.size())
      return std::nullopt;
    uint32_t loaded = 0;
    std::memcpy(&loaded, &arguments_[address - arguments_at_], bytes);
    return loaded;
  }

  // Only of an ISETP or UISETP that asks whether two registers are equal, and nothing more.
  std::optional<bool> comparison(MachineInstruction instruction, bool is_uniform) const {
    constexpr uint64_t equal = 2;
    constexpr uint64_t not_equal = 5;
    constexpr uint64_t extends_or_combines = 0xd00;
    constexpr uint64_t with_uniform_register = 0xc0c;
    const uint64_t form = instruction.opcode_with_operand_kinds();
    const uint64_t test = instruction.high >> 12 & 7;
    if (!contains(std::array<uint64_t, 3>{0x20c, 0x28c, with_uniform_register}, form) ||
        !always_runs(instruction) || (test != equal && test != not_equal) ||
        (instruction.high & extends_or_combines) != 0 || predicate_operand_of(instruction) != true_predicate)
      return std::nullopt;
    const auto left = value(is_uniform, instruction.low >> 24 & 0xff);
    const auto right = value(is_uniform || form == with_uniform_register, instruction.low >> 32 & 0xff);
    return left && right ? std::optional((*left == *right) == (test == equal)) : std::nullopt;
  }

  Bytes arguments_;
  // In the first bank of constants.
  uint64_t arguments_at_;
  uint64_t uniform_zero_;
  std::map<Name, uint32_t> registers_;
  std::map<Name, bool> predicates_;
};

std::vector<bool> closure(const std::vector<std::vector<size_t>>& edges, std::vector<size_t> open) {
  std::vector<bool> marked(edges.size());
  while (!open.empty()) {
    const size_t index = open.back();
    open.pop_back();
    if (index >= marked.size() || marked[index]) continue;
    marked[index] = true;
    open.insert(open.end(), edges[index].begin(), edges[index].end());
  }
  return marked;
}

}  // namespace

bool always_runs(MachineInstruction instruction) { return guard_of(instruction) == true_predicate; }

CommonPath common_path(Bytes code, Bytes arguments, uint32_t compute_capability) {
  const size_t count = instruction_count(code);
  KnownValues known(arguments, compute_capability);
  CommonPath path;
  while (path.next < count && path.instructions.size() < count) {
    const size_t index = path.next;
    const MachineInstruction instruction = instruction_at(code, index);
    const uint64_t opcode = instruction.opcode();
    if (opcode == call_relative || opcode == ret || jumps_indirectly(instruction)) break;
    if (opcode == bra) {
      const std::optional<bool> is_taken = known.takes_branch(instruction);
      if (!is_taken) break;
      path.next = *is_taken ? target_of(instruction, index) : index + 1;
    } else {
      const bool ends =
          opcode == exit_thread && always_runs(instruction) && depends_only_on_guard(instruction);
      path.next = ends ? SIZE_MAX : index + 1;
    }
    path.instructions.push_back(index);
    known.run(instruction);
  }
  return path;
}

ControlFlowGraph::ControlFlowGraph(Bytes code)
    : successors_(instruction_count(code) + 1), predecessors_(successors_.size()) {
  // One more node stands between every return and every caller.
  const size_t returning = instruction_count(code);
  for (size_t index = 0; index < returning; ++index) {
    const MachineInstruction instruction = instruction_at(code, index);
    const uint64_t opcode = instruction.opcode();
    if (jumps_indirectly(instruction)) {
      is_complete_ = false;
    } else if (opcode == bra || opcode == call_relative) {
      add_edge(index, target_of(instruction, index));
    }
    if (opcode == call_relative) add_edge(returning, index + 1);
    if (opcode == ret) add_edge(index, returning);
    const bool leaves = (opcode == bra || opcode == exit_thread || opcode == ret) &&
                        always_runs(instruction) && depends_only_on_guard(instruction);
    if (!leaves && index + 1 < returning) add_edge(index, index + 1);
  }
}

void ControlFlowGraph::add_edge(size_t from, size_t to) {
  if (to >= successors_.size()) {
    is_complete_ = false;
    return;
  }
  successors_[from].push_back(to);
  predecessors_[to].push_back(from);
}

std::vector<bool> ControlFlowGraph::reached_from(std::vector<size_t> instructions) const {
  return closure(successors_, std::move(instructions));
}

std::vector<bool> ControlFlowGraph::leading_to(std::vector<size_t> instructions) const {
  return closure(predecessors_, std::move(instructions));
}

}  // namespace culprit

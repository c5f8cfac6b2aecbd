// A missing wait beside private text: in a buffer of its own, in the racing buffer's allocation, in a
// buffer that a racing kernel reads to no effect on the race, and in another kernel's arguments.
#include <cstring>

#include "column.cuh"

constexpr std::string_view secret = "ACCOUNT-4417-1234-5678-9113";

struct Text {
  char letters[32];
};

__global__ void stamp(Text text, Text* place) { *place = text; }

__global__ void add_notes(const int* values, const int* notes, int* sums) {
  sums[column::row()] = values[column::row()] + notes[column::row()];
}

std::vector<int> with_secret(int rows, int place) {
  std::vector<int> values(rows);
  std::memcpy(&values[place], secret.data(), secret.size());
  return values;
}

int main(int argc, char** argv) {
  cudaStream_t producer = sample::new_stream();
  cudaStream_t consumer = sample::new_stream();
  const std::vector<int> notes = with_secret(column::rows, 100);
  const int* device_notes = sample::upload(notes);
  int* values = sample::upload(with_secret(2 * column::rows, column::rows));
  int* sums = column::zeroed();
  Text text{};
  secret.copy(text.letters, secret.size());
  stamp<<<1, 1, 0, producer>>>(text, reinterpret_cast<Text*>(sample::upload(with_secret(column::rows, 50))));

  fill<<<column::blocks, column::threads, 0, producer>>>(values, 1);
  sample::do_host_work();
  if (sample::mended(argc, argv)) sample::wait_for(producer, consumer);
  add_notes<<<column::blocks, column::threads, 0, consumer>>>(values, device_notes, sums);

  std::vector<int> expected = column::sequence(1);
  for (int row = 0; row < column::rows; ++row) expected[row] += notes[row];
  return sample::report(sample::download(sums, column::rows, consumer) == expected);
}

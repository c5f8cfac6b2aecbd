// A library that a program loads, calls and unloads.

extern "C" __attribute__((visibility("default"))) int ENTRY(int (*work)()) {
  volatile char frame[FRAME_BYTES];
  for (volatile char& byte : frame) byte = 0;
  const int result = work();
  return result + frame[0];
}

// Clang includes this cuRAND header in every CUDA file. No sample uses cuRAND, so clang-tidy gets this
// empty one, and the environment is spared the library.

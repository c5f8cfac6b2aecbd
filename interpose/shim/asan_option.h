#pragma once

namespace culprit {

// Lets a program that was built with -fsanitize=address start behind the preload.
constexpr const char* asan_option = "verify_asan_link_order=0";

}  // namespace culprit

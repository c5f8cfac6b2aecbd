#pragma once

#include <span>

#include "interpose/call_table.h"

namespace culprit {

std::span<const Translation> code_translations();
std::span<const Translation> copy_translations();
std::span<const Translation> graph_translations();
std::span<const Translation> launch_translations();
std::span<const Translation> memory_translations();
std::span<const Translation> stream_translations();
std::span<const Translation> virtual_memory_translations();

}  // namespace culprit

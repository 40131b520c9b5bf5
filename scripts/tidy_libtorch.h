// LibTorch 1.13 uses a vector of IValue before it defines IValue, which Clang refuses where vectors
// are constexpr. So clang-tidy reads this first, and gets a vector that is not.

#pragma clang system_header

#include <memory>

#pragma push_macro("_GLIBCXX20_CONSTEXPR")
#undef _GLIBCXX20_CONSTEXPR
#define _GLIBCXX20_CONSTEXPR
// <memory> has declared this one, for vector<bool>, as constexpr.
#define __fill_a1 fill_bits
#include <vector>
#undef __fill_a1
#pragma pop_macro("_GLIBCXX20_CONSTEXPR")

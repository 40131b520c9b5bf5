#pragma once

#include <string_view>

// cmake/Report.cmake makes these from page/ and from Chart.js.
namespace rung::detail::page {

std::string_view style();
std::string_view scripts();
/// Empty if the build found none.
std::string_view chart_library();

}  // namespace rung::detail::page

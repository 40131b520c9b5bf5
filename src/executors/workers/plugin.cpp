#include "rung/plugin.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#define BOOST_DLL_USE_STD_FS
#include <boost/dll/shared_library.hpp>

#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung {
namespace {

namespace dll = boost::dll;

dll::shared_library open_library(const std::filesystem::path& file, const std::string& subject) {
  // Its trainables and exceptions may outlive every registry, so it is never unloaded.
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): Boost has no name for one flag.
  constexpr auto mode = static_cast<dll::load_mode::type>(RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  std::error_code cause;
  dll::shared_library library(file, mode, cause);
  if (cause) {
    const char* why = ::dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one per thread.
    throw InputError(
        fmt::format("{} cannot be loaded: {}", subject, why != nullptr ? why : cause.message()));
  }
  return library;
}

}  // namespace

void Registry::load_plugin(const std::filesystem::path& library) {
  const std::string subject = "the plug-in " + detail::in_quotes(library.string());
  std::error_code cause;
  const std::filesystem::path file = std::filesystem::canonical(library, cause);
  if (cause) {
    throw InputError(fmt::format("{} cannot be loaded: {}", subject, cause.message()));
  }
  if (std::ranges::find(plugins_, file.string()) != plugins_.end()) {
    return;
  }
  const dll::shared_library loaded = open_library(file, subject);
  if (!loaded.has("rung_plugin_build") || !loaded.has("rung_plugin_register")) {
    throw InputError(subject + " registers nothing; add RUNG_PLUGIN from <rung/plugin.hpp> to it");
  }
  const std::string build = loaded.get<const char*()>("rung_plugin_build")();
  if (build != RUNG_DETAIL_PLUGIN_BUILD) {
    throw InputError(fmt::format("{} was built for {}, but this is {}; build it again", subject,
                                 build, RUNG_DETAIL_PLUGIN_BUILD));
  }
  // A plug-in that fails halfway leaves nothing behind.
  Registry extended = *this;
  try {
    loaded.get<void(Registry&)>("rung_plugin_register")(extended);
  } catch (...) {
    throw InputError(
        fmt::format("{} failed: {}", subject, detail::describe(std::current_exception())));
  }
  extended.plugins_.push_back(file.string());
  *this = std::move(extended);
}

}  // namespace rung

#include "rung/report.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <string>

#include "core/text/json_text.hpp"
#include "os/files/files.hpp"
#include "rung/detail/checks.hpp"
#include "tools/report/page_files.hpp"
#include "tools/report/report_data.hpp"

namespace rung {
namespace {

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>rung</title>
)";

/// JSON for a script element. `<` is escaped, since it could end the element.
std::string json_for_a_page(const Value& data) {
  std::string json;
  detail::append_json(json, data, {.quote_non_finite = true});
  std::string safe;
  safe.reserve(json.size());
  for (const char c : json) {
    c == '<' ? safe += "\\u003c" : safe += c;
  }
  return safe;
}

}  // namespace

void write_report(const Analysis& analysis, const std::filesystem::path& file,
                  const ReportOptions& options) {
  using namespace detail;
  require(options.reload_seconds.value_or(1) > 0, "reload_seconds",
          options.reload_seconds.value_or(1), "above 0, or unset");
  if (page::chart_library().empty()) {
    throw Error(
        "this rung was built without Chart.js, which a report needs; install libjs-chart.js or set "
        "RUNG_CHART_JS, and build it again");
  }
  std::string html(page_head);
  html.append("<style>").append(page::style()).append("</style>\n<body>\n");
  html.append(R"(<script type="application/json" id="data">)");
  html.append(json_for_a_page(report_data(analysis, options))).append("</script>\n");
  for (const std::string_view script : {page::chart_library(), page::scripts()}) {
    html.append("<script>").append(script).append("</script>\n");
  }

  std::error_code ignored;
  // A rename would replace a device, a pipe or a link itself.
  if (const auto status = symlink_status(file, ignored);
      exists(status) && !is_regular_file(status)) {
    File(file, O_WRONLY | O_CREAT | O_TRUNC).write(html);
    return;
  }
  make_directories(absolute(file).parent_path());
  const std::filesystem::path aside =
      file.parent_path() / (".rung_writing_report." + std::to_string(::gettid()));
  try {
    File(aside, O_WRONLY | O_CREAT | O_TRUNC).write(html);
    rename_path(aside, file);
  } catch (...) {
    remove(aside, ignored);
    throw;
  }
}

}  // namespace rung

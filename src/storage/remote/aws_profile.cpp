#include "storage/remote/aws_profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fstream>
#include <map>

#include "core/text/strings.hpp"
#include "rung/error.hpp"

namespace rung::detail {
namespace {

/// A setting that is indented below `s3 =` has the key `s3.NAME`.
using AwsSection = std::map<std::string, std::string>;
using AwsSections = std::map<std::string, AwsSection>;

/// `profile a b` for `[ profile  "a b" ]`.
std::string section_named_by(const std::string& line) {
  std::string title = boost::trim_copy(line.substr(1, line.find(']') - 1));
  const std::size_t gap = title.find_first_of(" \t");
  if (gap == std::string::npos) {
    return title;
  }
  return title.substr(0, gap) + ' ' +
         boost::trim_copy_if(title.substr(gap), boost::is_any_of(" \t\"'"));
}

AwsSections read_sections(const std::filesystem::path& path) {
  AwsSections sections;
  std::ifstream file(path);
  if (std::error_code absent; !file && exists(path, absent)) {
    throw InputError(fmt::format("cannot read {}, which may say where S3 is", path.string()));
  }
  AwsSection* section = nullptr;
  std::string parent;
  std::size_t parent_indent = 0;
  for (std::string line; std::getline(file, line);) {
    line.erase(0, line.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    const std::size_t indent = line.find_first_not_of(" \t");
    line = boost::trim_copy(line.substr(
        0, std::min({line.find(" #"), line.find("\t#"), line.find(" ;"), line.find("\t;")})));
    const std::size_t sign = line.find_first_of("=:");
    if (line.starts_with('[')) {
      section = &sections[section_named_by(line)];
      parent.clear();
    } else if (section != nullptr && sign != std::string::npos) {
      const std::string key = boost::to_lower_copy(boost::trim_copy(line.substr(0, sign)));
      const std::string value = boost::trim_copy(line.substr(sign + 1));
      if (key.starts_with('#') || key.starts_with(';')) {
        continue;
      }
      if (!parent.empty() && indent > parent_indent) {
        (*section)[parent + key] = value;
      } else {
        (*section)[key] = value;
        parent = value.empty() ? key + '.' : "";
        parent_indent = indent;
      }
    }
  }
  return sections;
}

}  // namespace

AwsProfile read_aws_profile(const std::string& name, const std::filesystem::path& config_file,
                            const std::filesystem::path& credentials_file) {
  const std::string chosen = name.empty() ? "default" : name;
  AwsSections config = read_sections(config_file);
  AwsSections credentials = read_sections(credentials_file);
  if (chosen != "default" && !config.contains("profile " + chosen) &&
      !credentials.contains(chosen)) {
    throw InputError(fmt::format(
        "the AWS profile {} is in neither {} nor {}; add it, or set AWS_PROFILE to another",
        in_quotes(chosen), config_file.string(), credentials_file.string()));
  }
  // Of two settings with one key, a merge keeps the first.
  AwsSection settings = credentials[chosen];
  settings.merge(config["profile " + chosen]);
  if (chosen == "default") {
    settings.merge(config[chosen]);
  }
  AwsProfile profile{.endpoint = settings["endpoint_url"],
                     .region = settings["region"],
                     .ignores_endpoints = settings["ignore_configured_endpoint_urls"]};
  // As the AWS CLI's endpoint plugin has it, and services that tell their users to install that.
  std::string for_s3 = settings["s3.endpoint_url"];
  if (const std::string& services = settings["services"]; !services.empty()) {
    if (!config.contains("services " + services)) {
      throw InputError(fmt::format(
          "the AWS profile {} names the services {}, but {} has no such section; add it",
          in_quotes(chosen), in_quotes(services), config_file.string()));
    }
    if (const std::string& url = config["services " + services]["s3.endpoint_url"]; !url.empty()) {
      for_s3 = url;
    }
  }
  if (!for_s3.empty()) {
    profile.endpoint = for_s3;
  }
  return profile;
}

}  // namespace rung::detail

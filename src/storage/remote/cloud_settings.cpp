#include "storage/remote/cloud_settings.hpp"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <utility>

#include "storage/remote/aws_profile.hpp"

namespace rung::detail {
namespace {

std::string in_capitals(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text;
}

std::string first_given(std::initializer_list<std::string> values) {
  const auto* found = std::ranges::find_if_not(values, &std::string::empty);
  return found == values.end() ? "" : *found;
}

/// The settings of one of rclone's back ends.
class Backend {
 public:
  Backend(std::string scheme, const CloudContext& context)
      : scheme_(std::move(scheme)), context_(context) {}

  /// What the user has told rclone, in the order that rclone goes by.
  std::string given(const std::string& setting) const {
    const bool is_in_file = context_.remote && context_.remote->contains(setting);
    return first_given(
        {has_named_remote(scheme_, context_)
             ? context_.variable(in_capitals("RCLONE_CONFIG_" + scheme_ + '_' + setting))
             : "",
         context_.variable(variable_of(setting)), is_in_file ? context_.remote->at(setting) : ""});
  }

  /// An alias, crypt or union remote, whose own endpoint a variable would override.
  bool wraps_another() const {
    const std::string type = given("type");
    return !type.empty() && type != "s3" && type != "gcs" && !type.starts_with("google");
  }

  void fill_in(const std::string& setting, const std::string& value) {
    if (!value.empty() && given(setting).empty()) {
      variables[variable_of(setting)] = value;
    }
  }

  RcloneVariables variables;

 private:
  std::string variable_of(const std::string& setting) const {
    return (scheme_ == "s3" ? "RCLONE_S3_" : "RCLONE_GCS_") + in_capitals(setting);
  }

  std::string scheme_;
  const CloudContext& context_;
};

/// rclone 1.60 reads neither the endpoint nor the region where AWS's own tools do.
void fill_in_from_aws(Backend& s3, const CloudContext& context) {
  const auto& variable = context.variable;
  // That version cannot start with this variable, but has a setting that means the same.
  if (const std::string bundle = variable("AWS_CA_BUNDLE"); !bundle.empty()) {
    s3.variables["AWS_CA_BUNDLE"] = std::nullopt;
    if (variable("RCLONE_CA_CERT").empty()) {
      s3.variables["RCLONE_CA_CERT"] = bundle;
    }
  }
  const bool is_named = has_named_remote("s3", context);
  // A remote with an endpoint and keys of its own has nothing to do with AWS's settings.
  const bool has_own_keys = is_named && in_capitals(s3.given("env_auth")) != "TRUE";
  if (s3.wraps_another() || (has_own_keys && !s3.given("endpoint").empty())) {
    return;
  }
  const std::string endpoint =
      first_given({variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL")});
  AwsProfile profile;
  if (!has_own_keys) {
    const auto file = [&](const std::string& chosen, const char* usual) {
      const std::string home = variable("HOME");
      if (chosen.empty()) {
        return home.empty() ? "" : home + usual;
      }
      return chosen.starts_with("~/") ? home + chosen.substr(1) : chosen;
    };
    profile = read_aws_profile(first_given({s3.given("profile"), variable("AWS_PROFILE"),
                                            variable("AWS_DEFAULT_PROFILE")}),
                               file(variable("AWS_CONFIG_FILE"), "/.aws/config"),
                               file(first_given({s3.given("shared_credentials_file"),
                                                 variable("AWS_SHARED_CREDENTIALS_FILE")}),
                                    "/.aws/credentials"));
  }
  if (in_capitals(first_given({variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"),
                               profile.ignores_endpoints})) != "TRUE") {
    s3.fill_in("endpoint", first_given({endpoint, profile.endpoint}));
  }
  s3.fill_in("region",
             first_given({variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"), profile.region}));
}

void fill_in_from_google(Backend& gcs, const CloudContext& context) {
  // A bucket with uniform access refuses an object that comes with an access list.
  if (gcs.given("object_acl").empty()) {
    gcs.fill_in("bucket_policy_only", "true");
  }
  if (gcs.wraps_another()) {
    return;
  }
  std::string emulator = context.variable("STORAGE_EMULATOR_HOST");
  if (!emulator.empty()) {
    emulator = (emulator.find("://") == std::string::npos ? "http://" : "") +
               emulator.substr(0, emulator.find_last_not_of('/') + 1) + "/storage/v1/";
  }
  gcs.fill_in("endpoint",
              first_given({emulator, context.variable("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE")}));
}

}  // namespace

bool has_named_remote(const std::string& scheme, const CloudContext& context) {
  return context.remote ||
         !context.variable("RCLONE_CONFIG_" + in_capitals(scheme) + "_TYPE").empty();
}

RcloneVariables cloud_settings(const std::string& scheme, const CloudContext& context) {
  Backend backend(scheme, context);
  // Or rclone first tries to create the bucket, which few keys may.
  backend.fill_in("no_check_bucket", "true");
  if (!has_named_remote(scheme, context)) {
    // Then the cloud's own keys and roles are used, unless rclone's variables give keys.
    backend.fill_in("env_auth", "true");
  }
  if (scheme == "s3") {
    fill_in_from_aws(backend, context);
  } else {
    fill_in_from_google(backend, context);
  }
  return backend.variables;
}

}  // namespace rung::detail

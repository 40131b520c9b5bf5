#include "storage/remote/cloud_settings.hpp"

#include <gtest/gtest.h>

#include "support/refusal.hpp"
#include "support/scratch_dir.hpp"

namespace rung::test {
namespace {

using Settings = std::map<std::string, std::string>;

class CloudSettings : public testing::Test {
 protected:
  /// What rclone is told, or `-`.
  std::string told(const std::string& variable) {
    const auto lookup = [this](const std::string& name) { return set_[name]; };
    const detail::RcloneVariables all = detail::cloud_settings(
        variable.starts_with("RCLONE_GCS") ? "gs" : "s3", {.variable = lookup, .remote = remote_});
    return all.contains(variable) ? all.at(variable).value_or("") : "-";
  }
  std::string endpoint() { return told("RCLONE_S3_ENDPOINT"); }
  std::string region() { return told("RCLONE_S3_REGION"); }

  ScratchDir home_;
  Settings set_ = {{"HOME", home_.path()}};
  std::optional<Settings> remote_;
};

constexpr const char* aws_config = R"([default]
region = r-default
endpoint_url=http://default  # A comment.

[ profile  "lab one" ]
  services = lab
  Endpoint_URL = http://lab
  sts =
    endpoint_url = http://sts
  region: r-lab

[profile plugin]
s3 =
; endpoint_url = http://old
  endpoint_url = http://plugin
[profile deaf]
endpoint_url = http://deaf
ignore_configured_endpoint_urls = true
[profile astray]
services = none

[services lab]
dynamodb =
  endpoint_url = http://dynamodb
s3 =
  endpoint_url = http://lab-s3
)";

TEST_F(CloudSettings, NeedNoRightToBucketsOrAccessLists) {
  EXPECT_EQ(told("RCLONE_S3_NO_CHECK_BUCKET"), "true");
  EXPECT_EQ(told("RCLONE_GCS_NO_CHECK_BUCKET"), "true");
  EXPECT_EQ(told("RCLONE_GCS_BUCKET_POLICY_ONLY"), "true");
  EXPECT_EQ(endpoint() + region(), "--");
  remote_ = Settings{{"object_acl", "private"}};
  EXPECT_EQ(told("RCLONE_GCS_NO_CHECK_BUCKET"), "true");
  EXPECT_EQ(told("RCLONE_GCS_BUCKET_POLICY_ONLY"), "-");
}

TEST_F(CloudSettings, LeaveTheRemoteUnderAnotherAlone) {
  set_["AWS_ENDPOINT_URL"] = set_["STORAGE_EMULATOR_HOST"] = "http://other";
  set_["AWS_REGION"] = "r-other";
  for (const char* type : {"alias", "crypt", "union"}) {
    remote_ = Settings{{"type", type}};
    EXPECT_EQ(endpoint() + region() + told("RCLONE_GCS_ENDPOINT"), "---");
  }
  remote_ = Settings{{"type", "s3"}};
  EXPECT_EQ(endpoint(), "http://other");
  remote_ = Settings{{"type", "google cloud storage"}};
  EXPECT_EQ(told("RCLONE_GCS_ENDPOINT"), "http://other/storage/v1/");
}

TEST_F(CloudSettings, FollowTheOrderOfAwsTools) {
  home_.write(".aws/config", aws_config);
  EXPECT_EQ(endpoint() + ' ' + region(), "http://default r-default");
  set_["AWS_DEFAULT_PROFILE"] = "plugin";
  EXPECT_EQ(endpoint() + ' ' + region(), "http://plugin -");
  set_["AWS_PROFILE"] = "lab one";
  EXPECT_EQ(endpoint() + ' ' + region(), "http://lab-s3 r-lab");
  set_["AWS_ENDPOINT_URL"] = "http://all";
  set_["AWS_DEFAULT_REGION"] = "r-1";
  EXPECT_EQ(endpoint() + ' ' + region(), "http://all r-1");
  set_["AWS_ENDPOINT_URL_S3"] = "http://s3";
  set_["AWS_REGION"] = "r-2";
  EXPECT_EQ(endpoint() + ' ' + region(), "http://s3 r-2");
  set_["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"] = "True";
  EXPECT_EQ(endpoint() + ' ' + region(), "- r-2");
}

TEST_F(CloudSettings, ComeFromTheFilesThatAreNamed) {
  home_.write("config", aws_config);
  home_.write("keys", "[only]\r\nendpoint_url = http://keys\r\n");
  set_["AWS_CONFIG_FILE"] = "~/config";
  set_["AWS_SHARED_CREDENTIALS_FILE"] = home_.path() / "keys";
  EXPECT_EQ(endpoint(), "http://default");
  set_["AWS_PROFILE"] = "only";
  EXPECT_EQ(endpoint(), "http://keys");
  set_["AWS_PROFILE"] = "deaf";
  EXPECT_EQ(endpoint(), "-");
}

TEST_F(CloudSettings, AreRefusedIfTheServiceIsInDoubt) {
  home_.write(".aws/config", aws_config);
  set_["AWS_PROFILE"] = "lab";
  EXPECT_REFUSED("profile 'lab' is in neither", endpoint());
  set_["AWS_PROFILE"] = "astray";
  EXPECT_REFUSED("no such section", endpoint());
}

TEST_F(CloudSettings, OnlyFillInWhatRcloneHasNotBeenTold) {
  home_.write(".aws/config", aws_config);
  remote_ = Settings{{"access_key_id", "own"}};
  EXPECT_EQ(endpoint() + told("RCLONE_S3_ENV_AUTH"), "--");
  set_["AWS_ENDPOINT_URL"] = "http://all";
  set_["AWS_REGION"] = "r-1";
  EXPECT_EQ(endpoint() + ' ' + region(), "http://all r-1");
  remote_ = Settings{{"access_key_id", "own"}, {"endpoint", "http://own"}};
  EXPECT_EQ(endpoint() + region(), "--");
  remote_ = Settings{{"env_auth", "true"}, {"profile", "plugin"}, {"region", "r-own"}};
  set_.erase("AWS_ENDPOINT_URL");
  EXPECT_EQ(endpoint() + ' ' + region(), "http://plugin -");
  remote_.reset();
  set_["RCLONE_S3_ENDPOINT"] = "http://own";
  EXPECT_EQ(endpoint(), "-");
}

TEST_F(CloudSettings, FollowGooglesVariables) {
  EXPECT_EQ(told("RCLONE_GCS_ENDPOINT"), "-");
  set_["CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"] = "https://own/storage/v1/";
  EXPECT_EQ(told("RCLONE_GCS_ENDPOINT"), "https://own/storage/v1/");
  set_["STORAGE_EMULATOR_HOST"] = "localhost:9023";
  EXPECT_EQ(told("RCLONE_GCS_ENDPOINT"), "http://localhost:9023/storage/v1/");
}

}  // namespace
}  // namespace rung::test

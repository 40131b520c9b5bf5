// A remote in S3 or Google Cloud Storage, through rclone.

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>
#include <utility>

#include "process/command.hpp"
#include "rung/detail/environment_variable.hpp"
#include "rung/error.hpp"
#include "runtime/sleep.hpp"
#include "text/strings.hpp"
#include "upload/remote.hpp"

namespace rung::detail {
namespace {

/// What rclone makes of a symbolic link.
constexpr std::string_view link_suffix = ".rclonelink";
constexpr int status_of_missing_directory = 3;

bool sounds_secret(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return std::ranges::any_of(
      std::array{"key", "secret", "token", "pass", "credential", "endpoint"},
      [&](const char* word) { return name.find(word) != std::string::npos; });
}

nlohmann::json configured_remotes() {
  try {
    const CommandOutcome dump =
        run_command({.arguments = {"rclone", "config", "dump", "--ask-password=false"}}, 60);
    const auto remotes = nlohmann::json::parse(dump.out, nullptr, /*allow_exceptions=*/false);
    if (!dump.is_success() || !remotes.is_object()) {
      throw InputError("'rclone config dump' fails");
    }
    return remotes;
  } catch (const InputError& error) {
    throw InputError(std::string("s3:// and gs:// need rclone, but ") + error.what());
  }
}

class Bucket final : public Remote {
 public:
  Bucket(const std::string& scheme, const std::string& path) : uri_(scheme + "://" + path) {
    const nlohmann::json remotes = configured_remotes();
    gather_secrets(remotes);
    const bool is_s3 = scheme == "s3";
    // rclone 1.60 cannot start with this variable, but has a setting that means the same.
    if (const std::string bundle = environment_variable("AWS_CA_BUNDLE");
        is_s3 && !bundle.empty()) {
      variables_["AWS_CA_BUNDLE"] = std::nullopt;
      if (environment_variable("RCLONE_CA_CERT").empty()) {
        variables_["RCLONE_CA_CERT"] = bundle;
      }
    }
    if (remotes.contains(scheme) ||
        !environment_variable(is_s3 ? "RCLONE_CONFIG_S3_TYPE" : "RCLONE_CONFIG_GS_TYPE").empty()) {
      target_ = scheme + ':' + path;
      return;
    }
    target_ = (is_s3 ? ":s3:" : ":gcs:") + path;
    // Then the cloud's own variables and files are used, unless rclone's give keys.
    if (const char* name = is_s3 ? "RCLONE_S3_ENV_AUTH" : "RCLONE_GCS_ENV_AUTH";
        environment_variable(name).empty()) {
      variables_[name] = "true";
    }
  }

  FileNames list() override {
    const CommandOutcome outcome =
        rclone({"lsjson", "--recursive", "--files-only", "--no-modtime", "--no-mimetype", target_},
               {}, limits.stop);
    can_list_ = can_list_ || has_answered(outcome);
    if (!outcome.is_success() && has_answered(outcome)) {
      check_bucket_exists();
      return {};
    }
    check(outcome, "list");
    const auto entries = nlohmann::json::parse(outcome.out, nullptr, /*allow_exceptions=*/false);
    if (!entries.is_array()) {
      throw StorageError("could not list " + uri_ + ": rclone's answer is not a list");
    }
    FileNames names;
    for (const auto& entry : entries) {
      std::string& name = names.emplace_back(entry.value("Path", ""));
      if (name.ends_with(link_suffix)) {
        name.resize(name.size() - link_suffix.size());
        links_.insert(name);
      }
    }
    return names;
  }

  void put(const std::filesystem::path& from, const FileNames& names) override {
    for (const std::string& name : names) {
      if (std::error_code absent; std::filesystem::is_symlink(from / name, absent)) {
        links_.insert(name);
      } else {
        links_.erase(name);
      }
    }
    // Logs grow while they are sent.
    transfer({"copy", "--no-traverse", "--local-no-check-updated", from.string(), target_}, names,
             "upload to");
  }

  void get(const FileNames& names, const std::filesystem::path& to) override {
    transfer({"copy", "--no-traverse", target_, to.string()}, names, "fetch from");
  }

  void remove(const FileNames& names) override {
    transfer({"delete", target_}, names, "delete from");
  }

 private:
  void gather_secrets(const nlohmann::json& remotes) {
    const auto consider = [this](const std::string& name, const std::string& value) {
      // An endpoint counts only for a password in it.
      const bool is_address = is_plain_address(value);
      if (value.size() >= 6 && sounds_secret(name) && !is_address) {
        secrets_.push_back(value);
      }
    };
    for (const auto& remote : remotes) {
      for (const auto& [name, value] : remote.items()) {
        consider(name, value.is_string() ? value.get<std::string>() : "");
      }
    }
    for (char* const* entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      const std::string text = *entry;
      consider(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
    }
    std::ranges::sort(secrets_, std::greater(), &std::string::size);
  }

  static bool is_plain_address(const std::string& value) {
    return value.starts_with("http") && value.find_first_of("@?") == std::string::npos;
  }

  /// rclone would make one of a mistyped name.
  void check_bucket_exists() const {
    const CommandOutcome top =
        rclone({"lsf", target_.substr(0, target_.find('/'))}, {}, limits.stop);
    if (!top.is_success() && has_answered(top)) {
      throw InputError("the bucket of " + uri_ + " does not exist");
    }
  }

  static bool has_answered(const CommandOutcome& listing) {
    return listing.is_success() ||
           (listing.ending && listing.ending->status == status_of_missing_directory);
  }

  CommandOutcome rclone(std::vector<std::string> arguments, std::optional<int> input,
                        const std::stop_token& stop) const {
    arguments.insert(arguments.begin(),
                     {"rclone", "--ask-password=false", "--links", "--retries=1",
                      "--low-level-retries=2", "--contimeout=15s", "--timeout=30s"});
    return run_command(
        {.arguments = std::move(arguments), .variables = variables_, .input_descriptor = input},
        limits.seconds, stop);
  }

  void transfer(std::vector<std::string> arguments, const FileNames& names,
                const char* action) const {
    if (names.empty()) {
      return;
    }
    const auto is_unfit = [](const std::string& name) {
      return name.find('\n') != std::string::npos;
    };
    std::string lines;
    for (const std::string& name : names) {
      if (!is_unfit(name)) {
        lines.append(name).append(links_.contains(name) ? link_suffix : "").push_back('\n');
      }
    }
    const Descriptor list(::memfd_create("files", MFD_CLOEXEC));
    if (::pwrite(list.number(), lines.data(), lines.size(), 0) != std::ssize(lines)) {
      throw_system_error("list the files for rclone");
    }
    arguments.emplace_back("--files-from-raw=-");
    check(rclone_while_reachable(std::move(arguments), list.number()), action);
    if (const auto unfit = std::ranges::find_if(names, is_unfit); unfit != names.end()) {
      throw StorageError("rclone cannot be given a file with a line break in its name: " +
                         brief(*unfit));
    }
  }

  /// In an outage rclone goes on to spend seconds on each file, and says nothing meanwhile.
  CommandOutcome rclone_while_reachable(std::vector<std::string> arguments, int input) const {
    std::stop_source give_up;
    const std::stop_callback pass_on(limits.stop, [&] { give_up.request_stop(); });
    std::optional<CommandOutcome> outage;
    std::jthread probing([&](const std::stop_token& done) {
      for (int pause = 1; can_list_ && !outage && sleep_unless_stopped(pause, done);
           pause = std::min(2 * pause, 30)) {
        try {
          CommandOutcome probe = rclone({"lsf", target_ + "/.rung_probe"}, {}, done);
          if (probe.ending && !has_answered(probe)) {
            outage = std::move(probe);
            give_up.request_stop();
          }
        } catch (const std::exception&) {
          continue;
        }
      }
    });
    CommandOutcome outcome = rclone(std::move(arguments), input, give_up.get_token());
    probing = {};
    return outage && !outcome.ending ? *outage : outcome;
  }

  void check(const CommandOutcome& outcome, const std::string& action) const {
    if (outcome.is_success()) {
      return;
    }
    std::string cause = outcome.complaint();
    for (const std::string& secret : secrets_) {
      for (std::size_t at = 0; (at = cause.find(secret, at)) != std::string::npos; at += 3) {
        cause.replace(at, secret.size(), "***");
      }
    }
    throw StorageError("could not " + action + ' ' + uri_ + ": rclone says: " + cause);
  }

  std::string uri_;
  std::string target_;
  std::map<std::string, std::optional<std::string>> variables_;
  std::vector<std::string> secrets_;
  std::set<std::string> links_;
  /// Keys for writing alone could not probe.
  bool can_list_ = false;
};

}  // namespace

std::unique_ptr<Remote> open_bucket(const std::string& scheme, const std::string& path) {
  return std::make_unique<Bucket>(scheme, path);
}

}  // namespace rung::detail

#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "rung/config.hpp"
#include "rung/registry.hpp"
#include "rung/rl/callbacks.hpp"
#include "rung/rl/environment.hpp"
#include "rung/rl/optimizer.hpp"
#include "rung/trainable.hpp"

namespace rung::rl {

/// Defined in <rung/rl/torch.hpp>.
class Model;
/// Defined in <rung/rl/tensor_environment.hpp>.
class TensorEnvironment;

/// What a model is built for.
struct ModelSpec {
  std::size_t inputs = 0;
  /// A logit or a Q value for each choice, then the means of any reals, and then their log standard
  /// deviations.
  std::size_t outputs = 0;
  /// The config's `model/custom_model_config`.
  Config options = {};
  /// Set for pictures: their prepared size, with the channels of all frames in the history.
  ImageShape image = {};
  /// The config's `stage`.
  int stage = 1;
};

namespace detail {
struct CatalogEntries;
struct CatalogAccess;
}  // namespace detail

/// The names that a config may use beside the built-in ones, which they hide. Adding a name twice
/// throws `InputError`. The makers are called from several threads at once.
class Catalog {
 public:
  /// These three get the config's `env_config`.
  using EnvironmentMaker = std::function<std::unique_ptr<Environment>(const Config&)>;
  using VectorEnvironmentMaker =
      std::function<std::unique_ptr<VectorEnvironment>(const Config&, std::size_t copies)>;
  using TensorEnvironmentMaker = std::function<std::shared_ptr<TensorEnvironment>(const Config&)>;
  using ModelMaker = std::function<std::shared_ptr<Model>(const ModelSpec&)>;
  /// It gets the config's `optimizer_config`.
  using OptimizerMaker = std::function<Optimizer(const Config&)>;
  /// It gets the config's `callbacks_config`.
  using CallbacksMaker = std::function<std::unique_ptr<Callbacks>(const Config&)>;
  /// The catalog outlives the trainable.
  using AlgorithmMaker = std::function<std::unique_ptr<Trainable>(const Catalog&)>;

  Catalog();

  Catalog& add_environment(const std::string& name, EnvironmentMaker make);
  Catalog& add_vector_environment(const std::string& name, VectorEnvironmentMaker make);
  /// For fused trials. Others can use it too, though slowly.
  Catalog& add_tensor_environment(const std::string& name, TensorEnvironmentMaker make);
  Catalog& add_model(const std::string& name, ModelMaker make);
  Catalog& add_optimizer(const std::string& name, OptimizerMaker make);
  Catalog& add_callbacks(const std::string& name, CallbacksMaker make);
  /// A set of hyperparameters, for the config's `preset`. The config's own keys override it.
  Catalog& add_preset(const std::string& name, Config values);
  Catalog& add_algorithm(const std::string& name, AlgorithmMaker make);

  /// Makes a `T(env_config)`, or a `T()` if it takes none.
  template <std::derived_from<Environment> T>
  Catalog& add_environment(const std::string& name) {
    return add_environment(name, construct<T>);
  }

  /// Likewise.
  template <class T>
  Catalog& add_tensor_environment(const std::string& name) {
    return add_tensor_environment(name, construct<T>);
  }

  /// Makes a `T(callbacks_config)`, or a `T()` if it takes none.
  template <std::derived_from<Callbacks> T>
  Catalog& add_callbacks(const std::string& name) {
    return add_callbacks(name, construct<T>);
  }

  /// For your own algorithms and loops, which must heed `time_limit` themselves. A name that is
  /// neither here nor built in is looked for in Python.
  std::unique_ptr<VectorEnvironment> make_environment(std::string_view name, std::size_t copies = 1,
                                                      const Config& env_config = {}) const;

 private:
  friend struct detail::CatalogAccess;

  template <class T>
  static std::unique_ptr<T> construct([[maybe_unused]] const Config& config) {
    if constexpr (std::constructible_from<T, const Config&>) {
      return std::make_unique<T>(config);
    } else {
      return std::make_unique<T>();
    }
  }

  std::shared_ptr<const detail::CatalogEntries> entries_;
};

/// `PPO`, `PenaltyPPO`, `A2C`, `A3C`, `BA3C`, `IMPALA`, `APPO`, `DQN`, `APEX`, `SAC` or one of the
/// catalog's, for `Experiment::trainable`.
AnyTrainable trainable(std::string_view algorithm, const Catalog& catalog = {});

/// Makes the algorithms and the catalog's names known to files, flags, `rung eval` and worker
/// processes. The catalogs that a host and its plug-ins add are joined.
void add_to(Registry& registry, const Catalog& catalog = {});

}  // namespace rung::rl

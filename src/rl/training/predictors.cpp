#include "rl/training/predictors.hpp"

#include <algorithm>

namespace rung::rl::detail {

void Predictors::Client::infer(const Inputs& inputs, std::span<float> outputs,
                               std::span<float> values) {
  std::unique_lock lock(predictors_.mutex_);
  inputs_ = inputs;
  outputs_ = outputs;
  values_ = values;
  is_answered_ = false;
  predictors_.waiting_.push_back(this);
  predictors_.asked_.notify_one();
  answered_.wait(lock, [this] { return is_answered_; });
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, {}));
  }
}

Predictors::Predictors(SharedWeights& weights, std::vector<Tower> towers, std::size_t batch_rows)
    : weights_(weights),
      towers_(std::move(towers)),
      batch_rows_(batch_rows),
      threads_(PooledThread::several(PooledThread::Role::Predicting, towers_.size())) {
  for (std::size_t i = 0; i < towers_.size(); ++i) {
    threads_[i].start([this, i] { serve(towers_[i], stop_.get_token()); });
  }
}

void Predictors::serve(Tower& tower, const std::stop_token& stop) {
  Buffers buffers;
  std::vector<Client*> clients;
  std::unique_lock lock(mutex_);
  while (asked_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
    clients.clear();
    std::size_t rows = 0;
    while (!waiting_.empty() &&
           (rows == 0 || rows + waiting_.front()->values_.size() <= batch_rows_)) {
      rows += clients.emplace_back(waiting_.front())->values_.size();
      waiting_.pop_front();
    }
    rows_ += static_cast<double>(rows);
    ++batches_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      answer(clients, tower, buffers);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    for (Client* client : clients) {
      client->failure_ = failure;
      client->version_ = std::min(client->version_, tower.version);
      client->is_answered_ = true;
      client->answered_.notify_one();
    }
  }
}

void Predictors::answer(std::span<Client* const> clients, Tower& tower, Buffers& buffers) {
  auto& [observations, outputs, values, frames] = buffers;
  observations.clear();
  outputs.clear();
  values.clear();
  frames.clear();
  for (const Client* client : clients) {
    const Inputs& own = client->inputs_;
    observations.insert(observations.end(), own.observations.begin(), own.observations.end());
    frames.insert(frames.end(), own.frames.begin(), own.frames.end());
    outputs.resize(outputs.size() + client->outputs_.size());
    values.resize(values.size() + client->values_.size());
  }
  weights_.refresh(tower);
  tower.network->infer({observations, frames}, outputs, values);
  const float* next_output = outputs.data();
  const float* next_value = values.data();
  for (const Client* client : clients) {
    next_output =
        std::ranges::copy_n(next_output, std::ssize(client->outputs_), client->outputs_.begin()).in;
    next_value =
        std::ranges::copy_n(next_value, std::ssize(client->values_), client->values_.begin()).in;
  }
}

double Predictors::take_mean_batch() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(rows_, 0) / std::max(std::exchange(batches_, 0), 1.0);
}

}  // namespace rung::rl::detail

#pragma once

#include <rung/trainable.hpp>

/// The trainable that the manual assumes. Its trials end by themselves, and take no time.
class Mlp : public rung::Trainable {
 public:
  void setup(const rung::Config& config) override {
    rate_ = config.get_or("lr", 0.1) * config.get_or("width", 64.0) / 128;
  }
  rung::Result step() override {
    loss_ *= 1 - rate_;
    return {{"loss", loss_}, {"done", trial().iteration() >= 26}};
  }

 private:
  double rate_ = 0;
  double loss_ = 1;
};

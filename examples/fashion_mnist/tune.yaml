# After scripts/build, from the top of the checkout:
#
#   build/release/bin/rung run -f examples/fashion_mnist/tune.yaml \
#       --plugin build/release/lib/fashion_mnist.so

fashion_mnist_file:
  run: FashionMlp
  executor: process
  metric: val_accuracy
  mode: max
  num_samples: 24
  scheduler: AsyncHyperBand
  scheduler_config: {max_t: 8}
  checkpoint_freq: 1
  keep_checkpoints_num: 1
  checkpoint_score_attr: val_accuracy
  config:
    lr: {loguniform: [1e-4, 1e-2]}
    weight_decay: {loguniform: [1e-3, 1]}
    batch_size: {choice: [64, 128, 256]}
    width: {choice: [64, 128, 256]}
    depth: {randint: [1, 4]}
    epochs: 8
    data: /usr/share/datasets/fashion-mnist
    images: 60000
    # This trial crashes its worker once, and goes on from its last checkpoint in a new one.
    segfault: {trial: 0, epoch: 2}

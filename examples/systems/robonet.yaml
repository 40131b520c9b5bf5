# RoboNet's flat form. After scripts/build, from the top of the checkout:
#
#   build/release/bin/rung run -f examples/systems/robonet.yaml --n_gpus 0 \
#       --plugin build/release/lib/video_predictor.so
#
# Each trial's media/ then has GIFs of the true frames beside the predicted ones.

train_class: VideoPredictor
name: robonet
save_freq: 50
max_steps: 200
image_summary_freq: 100
lr: search/grid([0.001, 0.015])

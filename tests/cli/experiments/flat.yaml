train_class: Predictor
name: arms
save_freq: 250
sources:
  - folder: ${CLIP_DIR}/train
    arm: search/grid(["left", ["left", "right"]])

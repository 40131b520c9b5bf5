# shellcheck shell=bash
# bash-completion loads this on the first Tab after `rung`.
eval "$(rung completion bash)"

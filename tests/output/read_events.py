"""Prints, as JSON, what TensorBoard itself reads from a directory of runs."""

import json
import math
import sys
import warnings

from google.protobuf import json_format
from tensorboard import context
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins import base_plugin
from tensorboard.plugins.hparams import (
    api_pb2,
    backend_context,
    get_experiment,
    list_session_groups,
)


def number(value):
    return value if math.isfinite(value) else str(value)


def read_histogram(event):
    histogram = event.histogram_value
    return {
        "step": event.step,
        "count": histogram.num,
        "min": histogram.min,
        "max": histogram.max,
        "sum": number(histogram.sum),
        "sum_squares": number(histogram.sum_squares),
        "limits": [number(limit) for limit in histogram.bucket_limit],
        "buckets": histogram.bucket,
    }


def read_run(path):
    events = EventAccumulator(path, size_guidance={"scalars": 0, "histograms": 0}).Reload()
    tags = events.Tags()
    return {
        "version": events.file_version,
        "scalars": {
            tag: [[e.wall_time, e.step, number(e.value)] for e in events.Scalars(tag)]
            for tag in tags["scalars"]
        },
        "histograms": {
            tag: read_histogram(events.Histograms(tag)[-1]) for tag in tags["histograms"]
        },
    }


def read_hparams(multiplexer, logdir):
    """The columns and rows of the HParams dashboard."""
    provider = data_provider.MultiplexerDataProvider(multiplexer, logdir)
    backend = backend_context.Context(base_plugin.TBContext(data_provider=provider))
    arguments = (context.RequestContext(), backend, "")
    experiment = get_experiment.Handler(*arguments, api_pb2.GetExperimentRequest()).run()
    request = api_pb2.ListSessionGroupsRequest(
        slice_size=100, allowed_statuses=[api_pb2.STATUS_SUCCESS]
    )
    groups = list_session_groups.Handler(*arguments, request).run().session_groups
    return {
        "columns": sorted(info.name for info in experiment.hparam_infos),
        "rows": {
            group.name: {
                "hparams": json_format.MessageToDict(group)["hparams"],
                "metrics": {m.name.tag: number(m.value) for m in group.metric_values},
            }
            for group in groups
        },
    }


def main(logdir):
    multiplexer = plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory(logdir)
    multiplexer.Reload()
    runs = {name: read_run(path) for name, path in multiplexer.RunPaths().items()}
    json.dump({"runs": runs, "hparams": read_hparams(multiplexer, logdir)}, sys.stdout)


if __name__ == "__main__":
    # TensorBoard narrows histograms to float32, which one test overflows on purpose.
    warnings.filterwarnings("ignore", "overflow", RuntimeWarning)
    main(sys.argv[1])

"""What is compared with what, and the ratio that each comparison needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from costs import many_metrics, new_keys, store_costs, table_costs
from runners import Figures, Runner, command_figures, compile_seconds, report_figures

# Without reuse_actors Ray starts a process for each trial, at a steady rate that a few show.
FEW_TRIALS = 10
OPTUNA_TRIALS = 1000


@dataclass(frozen=True)
class Row:
    work: str
    figure: float
    needed: str
    peer: str = ""
    peer_figure: float | None = None
    ratio: float | None = None
    holds: bool | None = None


def beats(work: str, key: str, ours: Figures, peer: str, theirs: list[Figures], times: int) -> Row:
    """Against the peer's best run. A rate is better when higher, anything else when lower."""
    is_rate = key.endswith("_per_s")
    needed = f"{times}x {'more' if is_rate else 'less'}"
    if not theirs:
        return Row(work, ours[key], needed)
    best = (max if is_rate else min)(run[key] for run in theirs)
    ratio = ours[key] / best if is_rate else best / ours[key]
    return Row(work, ours[key], needed, peer, best, ratio, ratio >= times)


def within(work: str, figure: float, base: str, base_figure: float, times: float) -> Row:
    ratio = figure / base_figure
    return Row(work, figure, f"within {times}x", base, base_figure, ratio, ratio <= times)


def logged_results(run: Runner) -> Iterator[Row]:
    ours = run.rung("logged_results")
    flags = f"--steps {run.scaled(3000)}"
    ray = run.ray(flags, f"{flags} --reuse-actors")
    yield beats("Results/s, stored, default loggers", "results_per_s", ours, "Ray", ray, 100)
    ours = run.rung("worker_results")
    yield beats("The same in worker processes", "results_per_s", ours, "Ray", ray, 50)


def logged_trials(run: Runner) -> Iterator[Row]:
    ours = run.rung("logged_trials")
    ray = run.ray(
        f"--trials {run.scaled(FEW_TRIALS)}",
        f"--trials {run.scaled(200)} --reuse-actors",
    )
    yield beats("Trials/s, stored, default loggers", "trials_per_s", ours, "Ray", ray, 50)
    ours = run.rung("worker_trials")
    yield beats("The same in worker processes", "trials_per_s", ours, "Ray", ray, 20)


def stored_results(run: Runner) -> Iterator[Row]:
    ours = run.rung("stored_results")
    flags = f"curve --journal --trials {run.scaled(OPTUNA_TRIALS)}"
    optuna = run.optuna(flags, f"{flags} --jobs 2")
    yield beats("Results/s, stored, no log files", "results_per_s", ours, "Optuna", optuna, 50)


def stored_trials(run: Runner) -> Iterator[Row]:
    ours = run.rung("stored_trials")
    flags = f"sphere --journal --trials {run.scaled(OPTUNA_TRIALS)}"
    optuna = run.optuna(flags, f"{flags} --jobs 2")
    yield beats("Trials/s, stored, no log files", "trials_per_s", ours, "Optuna", optuna, 50)


def ask_tell(run: Runner) -> Iterator[Row]:
    ours = run.rung("ask_tell")
    flags = f"sphere --trials {run.scaled(OPTUNA_TRIALS)}"
    optuna = run.optuna(flags, f"{flags} --ask-tell")
    yield beats(
        "Asks and tells/s, in memory, 10 floats",
        "trials_per_s",
        ours,
        "Optuna",
        optuna,
        30,
    )


def busy_cores(run: Runner) -> Iterator[Row]:
    ours = run.rung("busy_cores", repeats=1)["busy_percent"]
    flags = "--asha --steps 81 --step-seconds 0.01 --trials"
    ray = run.ray(f"{flags} {run.scaled(FEW_TRIALS)}", f"{flags} {run.scaled(400)} --reuse-actors")
    best = max((figures["busy_percent"] for figures in ray), default=None)
    ratio = ours / best if best else None
    yield Row(
        "Cores busy under ASHA, 10 ms steps, %",
        ours,
        "97%",
        "Ray",
        best,
        ratio,
        ours >= 97,
    )


def startup(run: Runner) -> Iterator[Row]:
    ours = run.rung("startup")
    # Sampling memory slows Ray's start, so the other run is left to show that at its best.
    ray = run.ray("--memory --reuse-actors", "")
    yield beats("Start to first result, ms", "first_result_ms", ours, "Ray", ray, 100)
    yield beats("Peak memory, MiB", "peak_mib", ours, "Ray", ray[:1], 20)


def command_line(run: Runner) -> Iterator[Row]:
    ray = run.ray_import()
    digits = {"grid_search": list(range(10))}
    small = {"lr": {"loguniform": [1e-4, 1e-1]}, "a": digits, "b": digits}
    huge = dict.fromkeys("abcdefghijkl", digits)
    for work, ours in {
        "`rung --help`, ms": command_figures("--help"),
        "A dry run of a file of 100 trials, ms": command_figures("run", "--dry-run", space=small),
        "First line of a dry run of 10^12 trials, ms": command_figures(
            "run", "--dry-run", space=huge, first_line_only=True
        ),
    }.items():
        yield beats(work, "ms", ours, "`import ray.tune`", ray, 50)


def scaling(run: Runner) -> Iterator[Row]:
    titles = {
        "fifo": "FIFO",
        "asha": "ASHA",
        "median": "median by iterations",
        "median_seconds": "median by seconds",
    }
    for name, title in titles.items():
        small = run.rung(f"{name}/10000", repeats=3)
        large = run.rung(f"{name}/100000", repeats=1)
        for unit in ("trial", "result"):
            work = f"µs per {unit} at {run.scaled(100_000):,} trials, {title}"
            key = f"{unit}s_per_s"
            yield within(
                work,
                1e6 / large[key],
                f"at {run.scaled(10_000):,}:",
                1e6 / small[key],
                1.5,
            )


def memory(run: Runner) -> Iterator[Row]:
    for name, trials in (("long_trials", 1000), ("fifo", 100_000)):
        ours = run.rung(f"{name}/{trials}", repeats=1)
        work = f"Peak MiB, {ours['results']:,.0f} stored results in {run.scaled(trials):,} trials"
        yield Row(work, ours["peak_mib"], "under 200", holds=ours["peak_mib"] < 200)


def compile_time(_: Runner) -> Iterator[Row]:
    ours, base = compile_seconds("rung/rung.hpp"), compile_seconds("nlohmann/json.hpp")
    yield within("Compiling `<rung/rung.hpp>`, s", ours, "`<nlohmann/json.hpp>`", base, 2)


def report(run: Runner) -> Iterator[Row]:
    ours = report_figures(run)
    yield Row(f"Writing the report of {run.scaled(10_000):,} trials, s", ours["writing"], "")
    whole, empty = ours["whole"], ours["empty"]
    yield Row("Launching Chromium to picture it, s", whole, "", "an empty page", empty)
    yield Row("Of that, opening the page, s", whole - empty, "under 3", holds=whole - empty < 3)


def growth(
    run: Runner, unit: str, size: int, measure: Callable[[int], dict[str, Figures]]
) -> Iterator[Row]:
    """Ten times the size may cost up to twice ten times as much, as caches hold less of it."""
    few, many = run.scaled(size // 10), run.scaled(size)
    small = measure(few)
    for command, large in measure(many).items():
        work = f"`{command}`, {many:,} {unit}"
        for key, title in {"cpu_s": "CPU s", "mib": "peak MiB"}.items():
            yield within(f"{work}, {title}", large[key], f"at {few:,}:", small[command][key], 20)
        if "page_mib" in large:
            page = small[command]["page_mib"]
            yield within("The page, MiB", large["page_mib"], f"at {few:,}:", page, 1.5)
        if "file_mib" in large:
            yield within("The same", large["mib"], "its file", large["file_mib"], 8)


def costs(run: Runner) -> Iterator[Row]:
    yield from growth(run, "metrics", 10_000, many_metrics)
    yield from growth(run, "new keys", 10_000, new_keys)
    yield from growth(run, "curves", 20_000, table_costs)
    yield from growth(run, "trials", 1_000_000, lambda trials: store_costs(run, trials))


ROWS: dict[str, Callable[[Runner], Iterator[Row]]] = {
    "logged-results": logged_results,
    "logged-trials": logged_trials,
    "stored-results": stored_results,
    "stored-trials": stored_trials,
    "ask-tell": ask_tell,
    "busy-cores": busy_cores,
    "startup": startup,
    "command-line": command_line,
    "scaling": scaling,
    "memory": memory,
    "compile-time": compile_time,
    "report": report,
    "costs": costs,
}

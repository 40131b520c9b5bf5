"""Starts the real programs in a new directory, and reads what they stored."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from services import PATIENCE, Slurm, wait_for

PROGRAMS = Path(os.environ["RUNG_TEST_PROGRAM_DIR"])
RUNG = str(PROGRAMS / "rung")
# It has the trainable Counter, whose field `steps` comes from its checkpoint.
HOST = str(PROGRAMS / "tuning_host")


def scratch_dir(add_cleanup):
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    add_cleanup(scratch.cleanup)
    return Path(scratch.name)


def counting(trials, steps, **config):
    """The flags of so many Counters that save each step and are never retried."""
    return [
        *("--run", "Counter", "--num-samples", str(trials), "--config", json.dumps(config)),
        *("--stop", json.dumps({"training_iteration": steps})),
        *("--checkpoint-freq", "1", "--keep-checkpoints-num", "1", "--max-failures", "0"),
    ]


def status_of(pid):
    """Its state, its parent, and so on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def is_alive(pid):
    try:
        return status_of(pid)[0] != "Z"
    except OSError:
        return False


class Rig(unittest.TestCase):
    def setUp(self):
        self.dir = scratch_dir(self.addCleanup)

    def start(self, *command):
        with (self.dir / "log").open("w") as log:
            process = subprocess.Popen(command, cwd=self.dir, stdout=log, stderr=log)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def log(self):
        return (self.dir / "log").read_text()

    def ended(self, process, status=0, words=""):
        self.assertEqual(process.wait(PATIENCE), status, self.log())
        self.assertIn(words, self.log())

    def read(self, *words):
        return subprocess.run([RUNG, *words], cwd=self.dir, capture_output=True, text=True).stdout

    def results(self, experiment="rung_results/default"):
        return [json.loads(line) for line in self.read("results", experiment).splitlines()]

    def trials(self, experiment="rung_results/default"):
        return json.loads(self.read("ls", experiment, "--json") or "[]")

    def all_at(self, step, count):
        """The last results, once so many trials have got so far."""

        def latest():
            found = [trial["last_result"] or {} for trial in self.trials()]
            found = [result for result in found if result.get("training_iteration", 0) >= step]
            return found if len(found) >= count else None

        return wait_for(latest, f"{count} trials at step {step}")

    def all_saved_at(self, step, count):
        """As `all_at`, for a test that needs the checkpoints, which come after the results."""

        def have_saved():
            newest = [each for trial in self.trials() for each in trial["checkpoints"][-1:]]
            return sum(each["iteration"] >= step for each in newest) >= count

        wait_for(have_saved, f"{count} checkpoints of step {step}")
        return self.all_at(step, count)

    def release(self):
        (self.dir / "released").touch()

    def assert_each_step_once(self, trials, steps, experiment="rung_results/default"):
        listed, results = self.trials(experiment), self.results(experiment)
        self.assertEqual([trial["status"] for trial in listed], ["TERMINATED"] * trials)
        for trial in listed:
            own = [result for result in results if result["trial_id"] == trial["trial_id"]]
            self.assertEqual([result["steps"] for result in own], list(range(1, steps + 1)))
            logged = (self.dir / trial["dir"] / "result.json").read_text().splitlines()
            self.assertEqual(len(logged), steps)


class SlurmRig(Rig):
    cluster = Slurm

    @classmethod
    def setUpClass(cls):
        cls.slurm = cls.cluster(scratch_dir(cls.addClassCleanup))
        cls.addClassCleanup(cls.slurm.stop)

    def assert_no_job_left(self):
        wait_for(lambda: not self.slurm.jobs(), "an empty queue")

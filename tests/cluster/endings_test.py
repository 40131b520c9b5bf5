"""How a run on a real Slurm ends when its terminal hangs up or its budget is spent."""

import os
import shutil
import signal

from rig import HOST, SlurmRig, counting, is_alive
from services import PATIENCE, wait_for

HELD = counting(1, 10**9, waits_at=3, heeds_stop=False)


class Endings(SlurmRig):
    def test_a_spent_budget_kills_a_hung_worker_without_failing_its_trial(self):
        seconds = 4
        # The budget grows until the trial gets as far as its hang.
        while not (self.dir / "waiting_").exists():
            self.assertLess(seconds, PATIENCE)
            shutil.rmtree(self.dir / "rung_results", ignore_errors=True)
            limits = (f"--time-budget={seconds}", "--budget-grace=0.5")
            self.ended(self.start(HOST, "run", "--cluster", *HELD, *limits))
            seconds *= 2
        self.assertIn("the worker was killed, as it was still busy", self.log())
        self.assert_each_step_once(1, 2)
        (trial,) = self.trials()
        self.assertEqual((trial["stop_reason"], trial["num_failures"]), ("time_budget", 0))
        self.assertFalse(is_alive(trial["last_result"]["pid"]))
        self.assert_no_job_left()

    def test_hang_ups_leave_the_step_its_result_and_its_checkpoint(self):
        launcher = ("env", "--default-signal=HUP", "setsid")
        driver = self.start(*launcher, HOST, "run", "--cluster", *HELD, "--checkpoint-freq=0")
        wait_for((self.dir / "waiting_").exists, "the third step")
        for answer in ("Stopping once", "waiting for trial Counter"):
            os.killpg(driver.pid, signal.SIGHUP)
            wait_for(lambda answer=answer: answer in self.log(), "an answer")
        self.release()
        self.ended(driver, 130)
        (trial,) = self.trials()
        self.assertEqual((trial["status"], trial["num_failures"]), ("PENDING", 0))
        saved = max((self.dir / trial["dir"]).glob("checkpoint_*")) / "steps"
        self.assertEqual(saved.read_text(), "3")
        self.assert_no_job_left()

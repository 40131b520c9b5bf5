"""Two drivers with one upload directory. upload_test.py runs these tests on each kind of remote."""

import os
import shutil
import signal

from rig import RUNG
from services import PATIENCE, output_of, wait_for

# It signs a checkpoint and a log with its driver's name, once it has been released.
SIGNING = """
touch "ready_$WHO"; until [ -e "go_$WHO" ]; do sleep 0.02; done
mkdir "$RUNG_TRIAL_DIR/c"; echo $WHO | tee "$RUNG_TRIAL_DIR/who" >"$RUNG_TRIAL_DIR/c/who"
echo "RUNG {\\"who\\": \\"$WHO\\", \\"checkpoint\\": \\"$RUNG_TRIAL_DIR/c\\"}"
"""

# In place of rclone. It leaves the call that would replace the store in the script `late`.
HOLDING_BACK = r"""
[[ $* = *--files-from-raw* ]] && names=$(cat)
if [[ $* = *" copyto "*/default/rung.db || $* = *" copy "*/default\ --* && $names = rung.db ]]; then
  { export -p; printf 'echo rung.db |'; printf ' %q' $real "$@"; } >held_back
  mv held_back late; exec sleep infinity
fi
exec $real "$@" <<<"$names"
"""

# The same, for a wait just after the first store has arrived.
STANDING_STILL = """
[[ $* = *" deletefile "* ]] && until [ -e released ]; do touch still; sleep 0.02; done
$real "$@" || exit
if [[ -e released && $* = *" lsjson "*/rung.db ]]; then touch looked; fi
"""


class TwoDrivers:
    def driver(self, who, *flags):
        """Of two trials, with a local copy and a log of its own."""
        run = [RUNG, "run", "--upload-dir", self.uri, "--local-dir", who, "--num-samples=2", *flags]
        logged = ["sh", "-c", f'exec "$@" 2>{who}.log', "sh"]
        driver = self.start(*logged, "env", f"WHO={who}", *run, "--", "sh", "-c", SIGNING)
        wait_for((self.dir / f"ready_{who}").exists, f"a trial of {who}")
        return driver

    def go(self, who):
        (self.dir / f"go_{who}").touch()

    def assert_only_one_uploaded(self, winner, loser):
        self.assertIn("another driver has put work", (self.dir / f"{loser}.log").read_text())
        self.copy_out("default", self.dir / "copy")
        for place, who in {"copy": winner, f"{loser}/default": loser}.items():
            self.assertEqual([result["who"] for result in self.results(place)], [who] * 2)
            signed = [path.read_text() for path in (self.dir / place).rglob("who")]
            self.assertEqual(signed, [f"{who}\n"] * 4)

    def test_a_driver_that_began_first_spares_what_a_later_one_has_uploaded(self):
        first = self.driver("a", "--upload-secs=9999")
        self.go("b")
        self.ended(self.driver("b"))
        self.go("a")
        self.ended(first, 1)
        self.assert_only_one_uploaded("b", "a")

    def test_a_driver_that_has_uploaded_spares_one_that_carried_on_from_there(self):
        first = self.driver("a", "--upload-secs=0.1", "--num-cpus=2")

        def is_idle():
            shutil.rmtree(self.dir / "peek", ignore_errors=True)
            self.copy_out("default", self.dir / "peek")
            started = [each for each in self.trials("peek") if each["status"] == "PENDING"]
            return len(started) == 2 and not list(self.dir.glob("peek/.rung_writing_turns/flag*"))

        # Where it can do no harm, and holds no turn.
        def is_frozen():
            first.send_signal(signal.SIGSTOP)
            os.waitpid(first.pid, os.WUNTRACED)
            return is_idle() or first.send_signal(signal.SIGCONT)

        wait_for(is_frozen, "a pause between uploads")
        self.go("b")
        self.ended(self.driver("b", "--resume"))
        first.send_signal(signal.SIGCONT)
        self.go("a")
        self.ended(first, 1)
        self.assert_only_one_uploaded("b", "a")

    def test_of_two_drivers_that_upload_together_one_wins(self):
        drivers = {who: self.driver(who, "--upload-secs=9999") for who in "ab"}
        for who in drivers:
            self.go(who)
        by_status = {driver.wait(PATIENCE): who for who, driver in drivers.items()}
        self.assertEqual(sorted(by_status), [0, 1])
        self.assert_only_one_uploaded(by_status[0], by_status[1])


class SuspendedDrivers(TwoDrivers):
    """For buckets, where rclone can be held up."""

    def test_a_store_that_arrives_after_its_driver_has_lost_the_turn_replaces_nothing(self):
        with self.rclone_that(HOLDING_BACK):
            first = self.driver("a", "--upload-secs=9999")
        self.go("a")
        wait_for((self.dir / "late").exists, "the transfer of the store")
        # A dead driver loses its turn at once, and a suspended one only after a minute.
        first.kill()
        first.wait()
        self.go("b")
        self.ended(self.driver("b"))
        self.start("bash", "late").wait()
        self.copy_out("default", self.dir / "copy")
        self.assertEqual([result["who"] for result in self.results("copy")], ["b", "b"])
        self.assertEqual(list(self.dir.glob("copy/.rung_writing_aside_*")), [])

    def test_a_driver_that_stood_still_after_sending_its_store_spares_the_next_one(self):
        with self.rclone_that(STANDING_STILL):
            first = self.driver("a", "--upload-secs=0.1", "--num-cpus=2")
        wait_for((self.dir / "still").exists, "the first store")
        first.send_signal(signal.SIGSTOP)
        os.waitpid(first.pid, os.WUNTRACED)
        # As the next driver would after a minute.
        output_of("rclone", "delete", "--include=flag*", f"{self.target}/default")
        self.go("b")
        self.ended(self.driver("b", "--resume"))
        first.send_signal(signal.SIGCONT)
        self.release()
        wait_for((self.dir / "looked").exists, "a look at the store")
        self.go("a")
        self.ended(first, 1)
        self.copy_out("default", self.dir / "copy")
        self.assertEqual([result["who"] for result in self.results("copy")], ["b", "b"])

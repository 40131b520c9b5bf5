import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from rig import HOST, PROGRAMS, RUNG, SlurmRig, counting, is_alive, status_of
from services import NODES, MixedSlurm, output_of, wait_for

ALL_NODES = ("salloc", "--quiet", "--no-kill", "--nodes=3", "--ntasks=6")
ON_SLURM = ("run", "--cluster")


class Allocation(SlurmRig):
    def test_trials_spread_over_its_nodes_and_workers_are_reused(self):
        flags = counting(12, 3, waits_at=2)
        driver = self.start(*ALL_NODES, HOST, *ON_SLURM, *flags)
        self.assertCountEqual([last["hostname"] for last in self.all_at(1, 6)], NODES * 2)
        self.release()
        self.ended(driver)
        self.assert_each_step_once(12, 3)
        self.assertEqual(len({result["pid"] for result in self.results()}), 6)
        self.assert_no_job_left()

    def test_programs_get_the_gpus_and_cpus_of_uneven_nodes(self):
        script = """echo 'RUNG {"gpu": "'$CUDA_VISIBLE_DEVICES'", "on": "'$SLURMD_NODENAME'"}'
                    until test -e released; do sleep 0.1; done"""
        driver = self.start(
            *("salloc", "--quiet", "--nodelist=n[1-2]", "--ntasks=3", "--gres=gpu:2"),
            *(RUNG, *ON_SLURM, "--num-samples=4", "--resources-per-trial", "{gpu: 1}"),
            *("--", "sh", "-c", script),
        )
        places = {(last["on"], last["gpu"]) for last in self.all_at(1, 3)}
        self.assertEqual(len(places), 3)
        self.assertLessEqual(places, {(node, gpu) for node in NODES[:2] for gpu in "01"})
        self.assertEqual(len(self.trials()), 3)
        self.release()
        self.ended(driver)

    def test_a_lone_colon_is_no_word_for_srun(self):
        script = """echo 'RUNG {"got": "'"$*"'"}'"""
        self.ended(
            self.start(*ALL_NODES, RUNG, *ON_SLURM, "--", "sh", "-c", script, "sh", ":", "-f")
        )
        self.assertEqual([result["got"] for result in self.results()], [": -f"])

    def test_a_program_loses_inactive_arguments_and_an_unread_checkpoint(self):
        script = """for n in 1 2 3; do
                      saved=$(mktemp -d -p "$RUNG_TRIAL_DIR")
                      echo 'RUNG {"got": "'"$n $*"'", "checkpoint": "'$saved'"}'
                      if [ $n = 2 ] && mkdir crashed; then exit 1; fi
                    done"""
        config = "--config={o: adam, m: {when: {path: o, in: [sgd], then: 0.9}}}"
        command = ("sh", "-c", script, "sh", "{o}", "--momentum", "{m}")
        self.ended(self.start(*ALL_NODES, RUNG, *ON_SLURM, config, "--", *command))
        got = [result["got"] for result in self.results()]
        self.assertEqual(got, ["1 adam", "2 adam", "3 adam"])

    def test_plugins_and_rl_run_there(self):
        plugin = ("--plugin", str(PROGRAMS / "working_plugin.so"))
        for name, flags in {
            "square": (*plugin, "--run=Square", "--config={x: 3}"),
            "ppo": ("--run=PPO", "--env=CartPole-v1", "--config={train_batch_size: 128}"),
        }.items():
            stop = "--stop={training_iteration: 2}"
            self.ended(self.start(*ALL_NODES, RUNG, *ON_SLURM, f"--name={name}", stop, *flags))
            results = self.results(f"rung_results/{name}")
            self.assertEqual([result["hostname"] in NODES for result in results], [True] * 2)

    def test_a_crash_and_a_hang_are_the_trials_own_failures(self):
        flags = counting(1, 3, crashes_at=2, talks=True)
        self.ended(
            self.start(*ALL_NODES, HOST, *ON_SLURM, *flags, "--max-failures=1"), 0, "to stdout"
        )
        self.assert_each_step_once(1, 3)
        self.assertRegex(self.trials()[0]["error"], r"(?s)on n\d: .*SIGABRT.*to stderr")

        flags = [*counting(1, 3, waits_at=1, heeds_stop=False), "--name=hang", "--trial-timeout=1"]
        self.ended(self.start(*ALL_NODES, HOST, *ON_SLURM, *flags), 1)
        self.assertIn("timed out", self.trials("rung_results/hang")[0]["error"])

    def test_input_that_a_trial_refuses_is_not_retried(self):
        flags = [*counting(1, 3, refuses=True), "--max-failures=3"]
        self.ended(self.start(*ALL_NODES, HOST, *ON_SLURM, *flags), 2, "'refuses' must be false")
        self.assertEqual(self.trials()[0]["num_failures"], 1)

    def test_a_node_that_cannot_see_the_directory_is_named_before_it_gets_a_trial(self):
        flags = [*counting(6, 2, waits_at=1), "--local-dir", str(self.slurm.hidden)]
        driver = self.start(*ALL_NODES, HOST, *ON_SLURM, *flags)
        self.ended(driver, 1, "the node n3 cannot see the experiment's directory")
        self.assertLessEqual(len(self.trials(str(self.slurm.hidden / "default"))), 4)


class GpuRig(SlurmRig):
    cluster = MixedSlurm
    # With control groups, a step can open only the devices in SLURM_STEP_GPUS.
    SCRIPT = """printf 'RUNG {"on": "%s", "gpu": "%s", "of": "%s", "nic": "%s"}\\n' \
                    $SLURMD_NODENAME "$CUDA_VISIBLE_DEVICES" "$SLURM_STEP_GPUS" \
                    "$OMPI_MCA_btl_openib_if_include"
                until test -e released; do sleep 0.1; done"""

    def trials_of(self, count, *flags, gpus=1, memory=0):
        needs = f"--resources-per-trial={{cpu: 0.25, gpu: {gpus}, memory: {memory}}}"
        return [
            RUNG,
            *ON_SLURM,
            f"--num-samples={count}",
            needs,
            *flags,
            "--",
            "sh",
            "-c",
            self.SCRIPT,
        ]

    def places_of(self, count, *command):
        """Where so many trials ran at once, each with devices that its step held."""
        self.setUp()
        driver = self.start(*command)
        self.addCleanup(driver.terminate)
        wait_for(lambda: driver.poll() is not None or len(self.results()) >= count, "the trials")
        self.release()
        self.ended(driver)
        self.assertNotIn("could not start", self.log())
        for result in self.results():
            self.assertLessEqual(set(result["gpu"].split(",")), set(result["of"].split(",")))
        self.assert_no_job_left()
        return sorted(f"{result['on']}:{result['gpu']}" for result in self.results())

    def assert_places(self, request, places, *flags):
        """One trial more than there are GPUs must wait for one of them."""
        count = len(places.split())
        command = ("salloc", "--quiet", *request.split(), *self.trials_of(count + 1, *flags))
        self.assertEqual(sorted(set(self.places_of(count, *command))), places.split())


class GpusOfAJob(GpuRig):
    def test_every_gpu_is_used_however_the_job_asked_for_it(self):
        for request, places in {
            "-w n[1-2] --nodes=2 --gpus=4": "n1:0 n1:1 n2:0 n2:1",
            "-w n[1-2] --ntasks=4 --gpus-per-task=1": "n1:0 n1:1 n2:0 n2:1",
            "-w n[1-2] --exclusive": "n1:0 n1:1 n2:0 n2:1",
            "-w n[1-2] --gpus-per-node=big:2": "n1:0 n1:1 n2:0 n2:1",
            "-w n[1-2] --nodes=2 --gpus=3": "n1:0 n1:1 n2:0",
            "-w n[1-2] --ntasks=3 --gpus-per-task=big:1": "n1:0 n1:1 n2:0",
            "-w n[2-3] --exclusive --gres=gpu:1": "n2:0 n2:1 n3:0 n3:1",
            "-w n3 --gres=gpu:small:1": "n3:1",
            "-w n3 --gres=gpu:small:1,gpu:big:1": "n3:0 n3:1",
            "-w n2 --gpus=2 --cpus-per-gpu=1 --mem-per-gpu=200": "n2:0 n2:1",
            "-w n2 --gpus=2 --ntasks-per-gpu=1": "n2:0 n2:1",
            "-w n2 --ntasks=2 --gpus-per-task=1 --gpu-bind=single:1": "n2:0 n2:1",
        }.items():
            with self.subTest(request):
                self.assert_places(request, places)

    def test_a_driver_that_is_a_step_of_a_batch_job_has_the_whole_job(self):
        driver = shlex.join(["srun", "--nodes=1", "--ntasks=1", *self.trials_of(4)])
        job = ("-w", "n[1-2]", "--ntasks=4", "--gpus-per-task=1", "--mem-per-cpu=200")
        places = self.places_of(4, "sbatch", "--wait", *job, "--wrap", driver)
        self.assertEqual(places, ["n1:0", "n1:1", "n2:0", "n2:1"])

    def test_steps_keep_the_other_devices_of_the_job(self):
        self.assert_places("-w n1 --gres=gpu:1,nic:1", "n1:0")
        self.assertTrue(all(result["nic"] for result in self.results()))

    def test_a_stated_number_adds_no_gpu_of_another_job(self):
        self.assert_places("-w n[1-2] --nodes=2 --gpus=3", "n1:0 n1:1 n2:0", "--num-gpus=2")

    def test_options_that_are_meant_for_jobs_leave_steps_alone(self):
        options = """{exclusive: true, mem-per-cpu: 50, mem-per-gpu: 50, gres: 'gpu:1', time: 90,
                      gpus-per-task: 1, cpus-per-task: 4, cpus-per-gpu: 1, nodelist: n3,
                      ntasks-per-node: 2, hint: nomultithread, partition: p, exact: true}"""
        places = "n1:0 n1:1 n2:0 n2:1"
        self.assert_places("-w n[1-2] --gres=gpu:2", places, "--slurm-options", options)
        self.assertRegex(self.log(), "do not get.* --exclusive")


class GpusFromTheQueue(GpuRig):
    def test_options_replace_or_join_what_a_trial_asks_for(self):
        for options, place in {
            "{gres: 'nic:1'}": "n1:0",
            "{gres: 'gpu:small:1'}": "n3:1",
            "{gpus: 'small:1', cpus-per-gpu: 2, mem-per-gpu: 200}": "n3:1",
            "{gpus-per-task: 1, mem-per-cpu: 200, nodelist: n2}": "n2:0",
            "{exclusive: true, nodelist: n2}": "n2:0",
        }.items():
            with self.subTest(options):
                command = self.trials_of(1, "--slurm-options", options, memory=900_000_000)
                self.assertEqual(self.places_of(1, *command), [place])

    def test_no_trial_is_given_more_gpus_than_its_job_has(self):
        self.release()
        driver = self.start(*self.trials_of(1, "--slurm-options={gres: 'gpu:big'}", gpus=2))
        self.ended(driver, 1, "but Slurm gave the worker 1")
        self.assertEqual(self.results(), [])

    def test_jobs_do_not_take_after_the_one_that_queues_them(self):
        job = ("salloc", "-w", "n[1-2]", "--ntasks-per-node=2", "--gpus=4", "--mem-per-gpu=100")
        driver = self.start(*job, "env", "-uSLURM_JOB_ID", *self.trials_of(2))
        places = [(last["on"], last["gpu"]) for last in self.all_at(1, 2)]
        self.assertCountEqual(places, [("n3", "0"), ("n3", "1")])
        self.release()
        self.ended(driver)


class Heterogeneous(GpuRig):
    def test_trials_use_every_part(self):
        self.assert_places(
            "-w n1 --gpus=1 : -w n[2-3] --gpus-per-node=2", "n1:0 n2:0 n2:1 n3:0 n3:1"
        )

    def test_a_batch_job_may_give_the_driver_a_part_without_gpus(self):
        job = ("--wait", "--wrap", shlex.join(self.trials_of(2)), "-w", "n1")
        places = self.places_of(2, "sbatch", *job, ":", "-w", "n2", "--gpus=2")
        self.assertEqual(places, ["n2:0", "n2:1"])

    def test_a_cancelled_step_of_a_later_part_ends_no_other(self):
        job = ("salloc", "-w", "n1", ":", "-w", "n2")
        driver = self.start(*job, HOST, *ON_SLURM, *counting(2, 4, waits_at=3))
        before = self.all_saved_at(2, 2)
        output_of("scancel", "--signal=TERM", *self.slurm.jobs("%i", "--steps", "--nodelist=n2"))
        wait_for(lambda: "lost its worker on n2" in self.log(), "word of the loss")
        self.release()
        self.ended(driver)
        self.assert_each_step_once(2, 4)
        since = [trial["last_result"]["iterations_since_restore"] for trial in self.trials()]
        self.assertEqual(since, [2 if last["hostname"] == "n2" else 4 for last in before])

    def test_the_run_ends_when_only_a_part_that_fits_no_trial_is_left(self):
        job = ("salloc", "-w", "n1", ":", "-w", "n2", "--gpus=1")
        driver = self.start(*job, *self.trials_of(1, "--slurm-options={exclude: n2}"))
        self.ended(driver, 1, "a worker could not start on n2")


class LostNode(SlurmRig):
    def test_its_trials_go_on_elsewhere_and_the_others_never_notice(self):
        flags = [*counting(6, 5, waits_at=3), "--slurm-silence-secs=5"]
        driver = self.start(*ALL_NODES, HOST, *ON_SLURM, *flags)
        before = self.all_saved_at(2, 6)
        self.slurm.kill_node("n2")
        wait_for(lambda: "lost its worker on n2" in self.log(), "word of the loss")
        self.release()
        self.ended(driver)
        self.assert_each_step_once(6, 5)
        for earlier, trial in zip(before, self.trials(), strict=True):
            last = trial["last_result"]
            self.assertEqual(
                last["iterations_since_restore"], 3 if earlier["hostname"] == "n2" else 5
            )


class Queue(SlurmRig):
    def test_jobs_are_limited_reused_and_given_options_as_they_are(self):
        comment = "$(touch pwned); it's"
        options = f'{{partition: p, time: 1:00:00, comment: "{comment}"}}'
        flags = [*counting(6, 2, waits_at=2), "--max-concurrent=2", "--slurm-options", options]
        resources = "--resources-per-trial={cpu: 2, gpu: 0.5}"
        driver = self.start(HOST, *ON_SLURM, *flags, resources)
        self.all_at(1, 2)
        self.assertEqual(self.slurm.jobs("%l %C %b %k"), [f"1:00:00 2 gres:gpu:1 {comment}"] * 2)
        self.release()
        self.ended(driver)
        self.assert_each_step_once(6, 2)
        self.assertEqual(len({result["pid"] for result in self.results()}), 2)
        self.assert_no_job_left()

    def test_jobs_that_are_idle_or_no_longer_needed_are_given_back(self):
        flags = counting(1, 2, waits_at={"grid_search": [2, *[0] * 8]})
        driver = self.start(HOST, *ON_SLURM, *flags, "--slurm-idle-secs=0.5")
        self.all_at(2, 8)
        wait_for(lambda: self.slurm.jobs("%T") == ["RUNNING"], "one job alone")
        self.release()
        self.ended(driver)

    def test_a_full_cluster_is_waited_for_only_on_request(self):
        output_of("scontrol", "update", "partition=p", "state=down")
        self.addCleanup(output_of, "scontrol", "update", "partition=p", "state=up")
        command = [HOST, *ON_SLURM, *counting(2, 2), "--slurm-wait-secs=0.5"]
        self.ended(self.start(*command), 1, "--queue-trials")
        self.assert_no_job_left()

        driver = self.start(*command, "--queue-trials", "--resume")
        wait_for(lambda: self.slurm.jobs("%T") == ["PENDING"] * 2, "two jobs in the queue")
        self.assertRaises(subprocess.TimeoutExpired, driver.wait, 1.5)
        self.assertEqual(self.trials(), [])
        output_of("scontrol", "update", "partition=p", "state=up")
        self.ended(driver)
        self.assert_each_step_once(2, 2)

    def test_what_slurm_refuses_ends_the_run_in_its_words(self):
        flags = [*counting(3, 1), "--slurm-options={partition: nowhere}"]
        self.ended(self.start(HOST, *ON_SLURM, *flags), 1, "nvalid partition")
        flags = [*counting(3, 1), "--name=large", "--resources-per-trial={cpu: 3}"]
        self.ended(self.start(HOST, *ON_SLURM, *flags), 2, "the largest node has")


class LostJob(SlurmRig):
    def test_a_cancelled_job_uses_up_no_retry(self):
        driver = self.start(HOST, *ON_SLURM, *counting(2, 4, waits_at=3), "--slurm-silence-secs=5")
        self.all_saved_at(2, 2)
        output_of("scancel", self.slurm.jobs()[0])
        wait_for(lambda: "lost its worker on n" in self.log(), "word of the loss")
        self.release()
        self.ended(driver)
        self.assert_each_step_once(2, 4)
        since = [trial["last_result"]["iterations_since_restore"] for trial in self.trials()]
        self.assertCountEqual(since, [2, 4])
        self.assert_no_job_left()

    def test_workers_run_the_old_program_after_it_is_rebuilt(self):
        program = Path(shutil.copy(HOST, self.dir))
        driver = self.start(str(program), *ON_SLURM, *counting(1, 4, waits_at=3))
        self.all_at(2, 1)
        program.unlink()
        shutil.copy("/bin/false", program)
        output_of("scancel", "--signal=TERM", self.slurm.jobs()[0])
        wait_for(lambda: "lost its worker on n" in self.log(), "word of the loss")
        self.release()
        self.ended(driver)
        self.assert_each_step_once(1, 4)
        self.assertEqual(list(self.dir.glob(".rung-*")), [])
        self.assert_no_job_left()

    def test_a_job_that_was_queued_before_a_rebuild_gets_no_trial(self):
        output_of("scontrol", "update", "partition=p", "state=down")
        self.addCleanup(output_of, "scontrol", "update", "partition=p", "state=up")
        program = Path(shutil.copy(HOST, self.dir))
        driver = self.start(str(program), *ON_SLURM, *counting(1, 2), "--queue-trials")
        wait_for(self.slurm.jobs, "a job in the queue")
        program.unlink()
        # It starts as an agent, but has no Counter.
        program.symlink_to(RUNG)
        output_of("scontrol", "update", "partition=p", "state=up")
        self.ended(driver)
        self.assert_each_step_once(1, 2)
        self.assert_no_job_left()

    def test_a_worker_that_is_cut_off_is_dead_before_its_successor_starts(self):
        driver = self.start(HOST, *ON_SLURM, *counting(1, 4, waits_at=3), "--slurm-silence-secs=4")
        (stale,) = self.all_at(2, 1)
        wait_for((self.dir / "waiting_").exists, "the third step")
        (self.dir / "waiting_").unlink()
        processes, link = self.slurm.processes_on(stale["hostname"]), stale["pid"]
        while processes[link] != "slurmstepd":
            link = int(status_of(link)[1])
        os.kill(link, signal.SIGSTOP)
        self.assertTrue(is_alive(stale["pid"]))
        wait_for((self.dir / "waiting_").exists, "the successor")
        self.assertFalse(is_alive(stale["pid"]))
        os.kill(link, signal.SIGCONT)
        self.release()
        self.ended(driver, 0, "silent for 4 s")
        self.assert_each_step_once(1, 4)
        self.assert_no_job_left()

    def test_a_killed_driver_leaves_no_job_running_or_queued(self):
        command = [HOST, *ON_SLURM, *counting(8, 4, waits_at=3), "--resume"]
        driver = self.start(*command)
        self.all_at(2, 6)
        wait_for(lambda: self.slurm.jobs("%T").count("PENDING") == 2, "two jobs in the queue")
        driver.kill()
        self.assert_no_job_left()
        self.release()
        self.ended(self.start(*command))
        self.assert_each_step_once(8, 4)


class Requeue(SlurmRig):
    def hold_the_queue(self):
        """Otherwise a requeued job would be seen to wait for only a few seconds."""
        output_of("scontrol", "update", "partition=p", "state=down")
        self.addCleanup(output_of, "scontrol", "update", "partition=p", "state=up")

    def test_the_example_job_saves_when_warned_and_carries_on(self):
        script = Path(__file__).resolve().parents[2] / "examples/cluster/tune.sbatch"
        flags = [*counting(3, 10**6, naps=0.05), "--checkpoint-freq=0"]
        submit = ["sbatch", "--parsable", "--output=log", f"--export=ALL,RUNG={HOST}", str(script)]
        job = subprocess.check_output([*submit, *flags], cwd=self.dir, text=True).strip()
        self.all_at(3, 3)
        self.hold_the_queue()
        output_of("scancel", "--batch", "--signal=USR1", job)
        wait_for(lambda: self.slurm.jobs("%T") == ["PENDING"], "the job back in the queue")
        saved = [trial["checkpoints"][-1]["iteration"] for trial in self.trials()]
        self.assertEqual(saved, [trial["last_result"]["steps"] for trial in self.trials()])

        output_of("scontrol", "update", "partition=p", "state=up")
        self.all_at(max(saved) + 3, 3)
        output_of("scancel", "--batch", "--signal=TERM", job)
        self.assert_no_job_left()
        for before, trial in zip(saved, self.trials(), strict=True):
            last = trial["last_result"]
            self.assertEqual(last["steps"], before + last["iterations_since_restore"])

    def test_one_task_of_an_array_is_requeued_alone_though_its_upload_fails(self):
        flags = [*counting(1, 10**6, naps=0.05), "--upload-dir=/dev/null/none"]
        wrap = f"exec {shlex.join([HOST, *ON_SLURM, *flags])} --name=task$SLURM_ARRAY_TASK_ID"
        submit = [
            "sbatch",
            "--parsable",
            "--requeue",
            "--array=0-1",
            "--output=log%a",
            "--wrap",
            wrap,
        ]
        job = subprocess.check_output(submit, cwd=self.dir, text=True).strip()
        self.addCleanup(self.assert_no_job_left)
        self.addCleanup(output_of, "scancel", job)
        for task in "01":
            wait_for(lambda task=task: self.results(f"rung_results/task{task}"), "a result")
        self.hold_the_queue()
        output_of("scancel", "--batch", "--signal=USR1", f"{job}_1")
        states = [f"{job}_0 RUNNING", f"{job}_1 PENDING"]
        wait_for(lambda: sorted(self.slurm.jobs("%i %T", "--array")) == states, "one requeue")
        self.assertIn("its last upload failed", (self.dir / "log1").read_text())

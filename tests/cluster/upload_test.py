import json
import os
import shutil
import subprocess

from rig import HOST, RUNG, Rig, counting, scratch_dir
from services import output_of, start_gcs, start_s3, wait_for


class Uploads:
    """`uri` is where rung uploads to, and `target` the same in rclone's words."""

    def uploading(self, trials, steps, **config):
        flags = counting(trials, steps, **config)
        return [HOST, "run", *flags, "--upload-dir", self.uri, "--upload-secs=0.1"]

    def uploaded_steps(self):
        shutil.rmtree(self.dir / "peek", ignore_errors=True)
        self.copy_out("default/rung.db", self.dir / "peek")
        return len(self.results("peek"))

    def test_a_run_killed_at_any_moment_carries_on_from_the_remote_alone(self):
        command = [*self.uploading(4, 60, naps=0.05), "--resume", "--num-cpus=2"]
        uploaded = 0
        for _ in range(2):
            driver = self.start(*command)
            wait_for(lambda goal=uploaded + 5: self.uploaded_steps() > goal, "an upload")
            driver.kill()
            driver.wait()
            self.assertNotIn("damaged", self.log())
            uploaded = self.uploaded_steps()
            shutil.rmtree(self.dir / "rung_results")
        self.ended(self.start(*command))
        self.assertNotIn("damaged", self.log())
        self.assert_each_step_once(4, 60)
        restarts = [each for each in self.results() if each["iterations_since_restore"] == 1]
        self.assertTrue(any(each["steps"] > 1 for each in restarts))

        self.copy_out("default", self.dir / "copy")
        self.assert_each_step_once(4, 60, "copy")
        self.assertEqual(len(list(self.dir.glob("copy/*/checkpoint_*/.rung_checkpoint.json"))), 4)

    def test_pruned_checkpoints_go_and_the_kept_one_restores_by_its_uri(self):
        self.ended(self.start(*self.uploading(1, 30, naps=0.05)))
        self.copy_out("default", self.dir / "copy")
        (kept,) = (self.dir / "copy").glob("*/checkpoint_*")
        uri = f"{self.uri}/default/{kept.parent.name}/{kept.name}"
        self.ended(self.start(HOST, "run", *counting(1, 31), "--name=on", "--restore", uri))
        self.assertEqual([result["steps"] for result in self.results("rung_results/on")], [31])
        self.ended(
            self.start(HOST, "run", *counting(1, 31), "--name=on", "--restore", uri, "--resume")
        )

    def test_links_in_a_checkpoint_come_back_as_links(self):
        script = 'mkdir c; echo 7 >"c/a b"; ln -s "a b" c/link; echo \'RUNG {"checkpoint": "c"}\''
        command = [RUNG, "run", "--upload-dir", self.uri, "--resume", "--", "sh", "-c", script]
        self.ended(self.start(*command))
        shutil.rmtree(self.dir / "rung_results")
        self.ended(self.start(*command))
        (link,) = (self.dir / "rung_results").glob("*/*/checkpoint_*/link")
        self.assertEqual((link.is_symlink(), link.read_text()), (True, "7\n"))

    def test_another_experiment_there_is_never_written_over(self):
        command = self.uploading(1, 2)
        self.ended(self.start(*command))
        shutil.rmtree(self.dir / "rung_results")
        self.ended(self.start(*command), 2, "--resume")
        self.ended(self.start(*command, "--resume", "--num-samples=2"))
        self.assertEqual(self.uploaded_steps(), 4)

    def test_renders_are_sent_too(self):
        train = [RUNG, "run", "--run=PPO", "--env=CartPole-v1", "--stop={training_iteration: 1}"]
        self.ended(self.start(*train, "--config={train_batch_size: 128}", "--checkpoint-at-end"))
        config = json.dumps({"mode": "render", "render_dir": f"{self.uri}/films"})
        restore = self.trials()[0]["checkpoints"][0]["path"]
        self.ended(self.start(*train, "--name=film", "--config", config, "--restore", restore))
        self.copy_out("films", self.dir / "films")
        (film,) = (self.dir / "films").iterdir()
        self.assertEqual(film.read_bytes()[:6], b"GIF89a")


class Folder(Uploads, Rig):
    def setUp(self):
        super().setUp()
        self.uri = f"file://{self.dir}/far away"

    def test_a_checkpoint_that_is_written_again_keeps_no_file_of_the_attempt_before(self):
        driver = self.start(*self.uploading(1, 2, waits_at=2))
        wait_for(lambda: self.uploaded_steps() == 1, "an upload")
        driver.kill()
        driver.wait()
        (first,) = self.dir.glob("far away/default/*/checkpoint_*")
        for name in ("checkpoint_000001", "checkpoint_000002"):
            shutil.copytree(first, first.with_name(name))
            (first.with_name(name) / "shard").touch()
        self.release()
        self.ended(self.start(*self.uploading(1, 2, waits_at=2), "--resume"))
        self.assertTrue((first.with_name("checkpoint_000001") / ".rung_checkpoint.json").exists())
        self.assertEqual(list(first.parent.glob("*/shard")), [])

    def copy_out(self, name, to):
        source = self.dir / "far away" / name
        if source.is_dir():
            shutil.copytree(source, to)
        elif source.exists():
            to.mkdir()
            shutil.copy(source, to)


class Buckets(Uploads):
    @classmethod
    def setUpClass(cls):
        cls.store = cls.start_store(scratch_dir(cls.addClassCleanup))
        cls.addClassCleanup(cls.store.stop)
        # rclone's alone, so that only its configuration can tell rung what is secret.
        os.environ.update({k: v for k, v in cls.store.variables.items() if "RCLONE" in k})

    def setUp(self):
        super().setUp()
        self.uri = f"{self.scheme}://bucket/{self.dir.name}"
        self.target = f"{self.remote}:bucket/{self.dir.name}"

    def copy_out(self, name, to):
        output_of("rclone", "copy", "--retries=1", f"{self.target}/{name}", str(to))

    def test_an_outage_stops_no_trial_and_fails_only_the_last_upload(self):
        command = self.uploading(2, 4, waits_at=3)
        driver = self.start(*command, "--num-cpus=2")
        wait_for(lambda: self.uploaded_steps() == 4, "an upload")
        self.store.stop()
        self.release()
        try:
            self.ended(driver, 1, "its last upload failed")
            self.assert_each_step_once(2, 4)
        finally:
            self.store.start()
        self.assertEqual(self.uploaded_steps(), 4)
        self.ended(self.start(*command, "--resume"))
        self.assertEqual(self.uploaded_steps(), 8)


class S3(Buckets, Rig):
    scheme, remote, start_store = "s3", "s3", staticmethod(start_s3)

    def test_a_bundle_of_certificates_for_aws_is_no_obstacle(self):
        bundle = "AWS_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt"
        self.ended(self.start("env", bundle, *self.uploading(1, 2)))
        self.assertEqual(self.uploaded_steps(), 2)

    def test_a_mistyped_bucket_is_refused(self):
        for uri, words in {"s3://bukket/r": "does not exist", "s3:bucket/r": "s3://"}.items():
            self.ended(self.start(HOST, "run", *counting(1, 1), f"--upload-dir={uri}"), 2, words)

    def test_a_file_that_cannot_be_sent_does_not_hold_up_the_store(self):
        script = """touch "$RUNG_TRIAL_DIR/a\nb"; echo 'RUNG {"x": 1}'"""
        driver = self.start(RUNG, "run", "--upload-dir", self.uri, "--", "sh", "-c", script)
        self.ended(driver, 1, "line break")
        self.assertEqual(self.uploaded_steps(), 1)

    def test_no_credential_reaches_the_log_or_the_store(self):
        secret = self.store.variables["MINIO_ROOT_PASSWORD"]
        rclone = self.dir / "bin/rclone"
        rclone.parent.mkdir()
        rclone.write_text(
            f'#!/bin/sh\ntest "$1" = config && exec {shutil.which("rclone")} "$@"\n'
            f"echo 'refused {secret}' >&2; exit 1\n"
        )
        rclone.chmod(0o755)
        path = f"PATH={rclone.parent}:{os.environ['PATH']}"
        driver = self.start("env", path, *self.uploading(1, 2, waits_at=2))
        wait_for(lambda: "an upload failed" in self.log(), "a warning")
        self.release()
        self.ended(driver, 1, "refused ***")
        found = subprocess.run(["grep", "-rl", secret, "log", "rung_results"], cwd=self.dir)
        self.assertEqual(found.returncode, 1)

        self.ended(self.start(HOST, "run", *counting(1, 1), f"--upload-dir=s3://a:{secret}@b"), 2)
        self.assertNotIn(secret, self.log())
        config = json.dumps({"mode": "train_and_render", "render_dir": f"s3://a:{secret}@b"})
        flags = ("--run=PPO", "--env=CartPole-v1", "--name=film", "--config", config)
        self.ended(self.start(RUNG, "run", *flags), 2)
        self.assertNotIn(secret, self.log())
        self.assertFalse((self.dir / "rung_results/film").exists())


class Gcs(Buckets, Rig):
    scheme, remote, start_store = "gs", ":gcs", staticmethod(start_gcs)

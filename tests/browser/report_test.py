"""Reports of real runs, in headless Chromium. Pictures go to RUNG_TEST_SCREENSHOTS, if set."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

from rig import RUNG, Rig
from services import require, wait_for

# Its state is its step, and its loss falls towards x.
DESCENT = """
    step=$(cat "$RUNG_RESTORE/step" 2>/dev/null || echo 0)
    for step in $(seq $((step + 1)) 9); do
      dir=$(mktemp -d -p .); echo $step >$dir/step
      printf 'RUNG {"loss": %f, "cost": %f, "checkpoint": "%s"}\\n' \\
        $(awk "BEGIN { print $1 + 1 / $step, 1 - $1 + $2 }") $dir
      sleep 0.02
    done"""
SPACE = {"x": {"uniform": [0, 1]}, "y": {"uniform": [0, 0.3]}, "kind": {"choice": ["a", "b"]}}


class Report(Rig):
    @classmethod
    def setUpClass(cls):
        require("chromium", "chromedriver", group="browser")
        from selenium import webdriver

        options = webdriver.ChromeOptions()
        for flag in ("--headless", "--no-sandbox", "--window-size=1400,3000"):
            options.add_argument(flag)
        service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
        cls.browser = webdriver.Chrome(options=options, service=service)
        cls.addClassCleanup(cls.browser.quit)

    def descend(self, *flags):
        program = ("--", "sh", "-c", DESCENT, "sh", "{x}", "{y}")
        # The default searcher's configs would depend on which trial ends first.
        search = ("--config", json.dumps(SPACE), "--searcher=random")
        self.ended(self.start(RUNG, "run", *search, *flags, *program))

    def show(self, *flags):
        self.ended(self.start(RUNG, "report", "rung_results/default", "--out=page.html", *flags))
        self.browser.get((self.dir / "page.html").as_uri())
        if pictures := os.environ.get("RUNG_TEST_SCREENSHOTS"):
            self.browser.save_screenshot(str(Path(pictures, self._testMethodName + ".png")))
        self.assertEqual(self.browser.get_log("browser"), [])

    def find(self, selector):
        return self.browser.find_elements("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def column(self, name):
        return self.texts(f"#trials td:nth-child({self.texts('#trials th').index(name) + 1})")

    def series(self, section):
        script = """const { datasets } = Chart.getChart(document.querySelector(arguments[0])).data;
            return Object.fromEntries(datasets.map(d => [d.label, d.data.map(p => [p.x, p.y])]))"""
        return self.browser.execute_script(script, f"#{section} canvas")

    def test_the_charts_and_the_table_show_what_the_store_has(self):
        asha = ("--scheduler=asha", "--scheduler-config={max_t: 9, grace_period: 1}")
        self.descend("--num-samples=30", "--metric=loss", "--mode=min", "--num-cpus=2", *asha)
        self.show()
        trials, best = (
            self.trials(),
            json.loads(self.read("best", "rung_results/default", "--json")),
        )
        self.assertEqual(self.find("section")[0].get_attribute("id"), "best")
        self.assertEqual(json.loads(self.texts("#best pre")[0]), best["config"])
        self.find("#best button")[0].click()
        self.assertEqual(
            json.loads(self.browser.execute_script("return `${getSelection()}`")), best["config"]
        )

        lasts = [trial["last_result"] for trial in trials]
        ends = self.series("curves")
        self.assertCountEqual(
            ends["Stopped early"] + ends["Ran to its end"],
            [[last["training_iteration"], last["loss"]] for last in lasts],
        )
        self.assertLess(max(step for step, _ in ends["Stopped early"]), 9)
        records = [loss for _, loss in self.series("best-so-far")["Best"]]
        self.assertEqual(
            (records, records[-1]), (sorted(records)[::-1], best["last_result"]["loss"])
        )
        self.assertEqual(self.texts("#timeline h2"), ["Timeline of 2 workers"])
        self.assertCountEqual(
            self.series("scatters")["Trials"],
            [[trial["config"]["x"], trial["last_result"]["loss"]] for trial in trials],
        )
        self.assertEqual(
            len(self.find("#importance canvas, #parallel canvas, #scatters canvas")), 5
        )

        self.assertEqual(self.column("trial")[0], best["trial_id"])
        for is_descending in (False, True):
            self.find("#trials th button")[self.texts("#trials th").index("y")].click()
            ordered = sorted(trials, key=lambda trial: trial["config"]["y"], reverse=is_descending)
            self.assertEqual(self.column("trial"), [trial["trial_id"] for trial in ordered])
        self.find("#trials input")[0].send_keys("terminated kind=a x<0.5")
        wanted = [
            t["trial_id"] for t in ordered if t["config"]["kind"] == "a" and t["config"]["x"] < 0.5
        ]
        self.assertEqual(self.column("trial"), wanted)
        self.browser.refresh()
        self.assertEqual(self.column("trial"), wanted)

    def test_the_pareto_front(self):
        self.descend(
            "--num-samples=20",
            "--objectives={loss: min, cost: min}",
            "--stop={training_iteration: 1}",
        )
        self.show()
        front = json.loads(self.read("best", "rung_results/default", "--pareto", "--json"))
        points = [[trial["last_result"][key] for key in ("loss", "cost")] for trial in front]
        self.assertEqual(self.series("front")["On the front"], points)

    def test_lineage_of_a_population(self):
        mutations = {"time_attr": "training_iteration", "perturbation_interval": 2}
        mutations["hyperparam_mutations"] = {"lr": [1e-4, 1e-3, 1e-2]}
        config = {"lr": {"grid_search": [1e-6, 1e-5, 1e-3, 1e-2]}, "train_batch_size": 512}
        config |= {"num_workers": 0, "model": {"fcnet_hiddens": [16]}}
        flags = ("--run=PPO", "--env=CartPole-v1", "--stop={training_iteration: 12}")
        pbt = ("--num-cpus=2", "--scheduler=pbt", "--scheduler-config", json.dumps(mutations))
        self.ended(self.start(RUNG, "run", *flags, *pbt, "--config", json.dumps(config)))
        self.show()
        line = json.loads(self.read("lineage", "rung_results/default", "--json"))
        self.assertEqual(self.texts("#lineage td:first-child"), [each["trial_id"] for each in line])
        self.assertEqual(self.texts("#timeline h2"), ["Timeline of 2 workers"])
        self.assertTrue(self.series("lineage")["Copies"])

    def test_films_of_a_trial(self):
        config = {"train_batch_size": 512, "num_workers": 0, "model": {"fcnet_hiddens": [16]}}
        config |= {"mode": "train_and_render", "render_max_steps": 10}
        # Training does not wait for a film, so only this ending is sure to leave one.
        flags = ("--run=PPO", "--env=CartPole-v1", "--stop={render/episode_reward_mean: 1}")
        self.ended(self.start(RUNG, "run", *flags, "--config", json.dumps(config)))
        self.show()
        widths = [image.get_property("naturalWidth") for image in self.find("#images img")]
        self.assertGreater(min(widths), 0)

    def test_users_text_stays_text_and_odd_values_break_nothing(self):
        text = "</script><!--<img src=x onerror=\"document.title='run'\">\u2028&amp;"
        config = {"<b>key</b>": {"grid_search": [text, 1, None, [1, 2], True]}}
        config["loss"] = {"grid_search": ["1", "NaN", "-Infinity", "fail"]}
        script = """test "$1" = fail && { echo "$2" >&2; exit 3; }; echo "RUNG {\\"<i>\\": $1}" """
        flags = ("--config", json.dumps(config), "--max-failures=0", "--metric=<i>", "--mode=max")
        program = ("--", "sh", "-c", script, "sh", "{loss}", text.replace("\u2028", ""))
        self.ended(self.start(RUNG, "run", *flags, *program), 1)
        self.show()
        self.assertEqual((self.browser.title, self.find("img, b, i")), ("default - rung", []))
        self.assertEqual(len(self.column("trial")), 20)
        self.assertIn(text, self.texts("#trials td"))
        self.assertIn("</script><!--<img", self.texts("#errors pre")[0])

    def report_losses(self, config, *flags):
        program = ("--", "sh", "-c", """echo "RUNG {\\"loss\\": $1}" """, "sh", "{x}")
        goal = ("--metric=loss", "--mode=min", "--config", json.dumps(config))
        self.ended(self.start(RUNG, "run", *goal, *flags, *program))
        self.show()

    def ticks(self, section, axis):
        script = """return Chart.getChart(document.querySelector(arguments[0]))
            .scales[arguments[1]].ticks.map(tick => tick.label)"""
        return self.browser.execute_script(script, f"#{section} canvas", axis)

    def test_extreme_and_close_results_leave_the_charts_readable(self):
        close = [15230 + step / 4 for step in range(12)]
        self.report_losses({"x": {"grid_search": [*close, 1e20, sys.float_info.max]}})
        self.assertEqual(self.column("loss")[:3], ["15230", "15230.3", "15230.5"])
        self.assertEqual(len(self.series("scatters")["Trials"]), 13)
        labels = self.ticks("best-so-far", "y")
        self.assertEqual(len(set(labels)), len(labels))

    def test_outliers_are_cut_off_a_linear_axis(self):
        self.report_losses({"x": {"grid_search": [*range(-2, 10), 1e20]}})
        self.assertLess(float(self.ticks("curves", "y")[-1]), 100)

    def test_parameters_that_are_zero_or_null_or_named_like_a_column(self):
        config = {"x": {"grid_search": [0, 1e-6, 1e-4, 1e-2]}, "rank": {"grid_search": [None, 8]}}
        self.report_losses(config)
        self.assertEqual(self.ticks("scatters", "x"), ["0", "1e-6", "1e-4", "0.01"])
        self.assertEqual(set(self.column("config/rank")), {"null", "8"})
        self.find("#trials input")[0].send_keys("config/rank=8")
        self.assertEqual(len(self.column("trial")), 4)

    def test_it_says_what_was_confirmed_and_what_broke_a_constraint(self):
        flags = ("--confirm={top: 1, repeats: 2}", "--constraints={loss: {min: 2}}")
        self.report_losses({"x": {"grid_search": [1, 2, 3]}}, *flags)
        self.assertRegex(self.texts("#best")[0], "(?s)confirmed: mean 2.*a constraint: 1 trial")
        remarks = [remark.partition(" ")[0] for remark in self.column("remark")]
        self.assertCountEqual(remarks, ["confirmed:", "", "breaks", "repeats", "repeats"])

    def test_a_page_of_very_many_trials_says_what_it_leaves_out(self):
        program = ("--", "echo", 'RUNG {"loss": {x}}')
        goal = ("--metric=loss", "--mode=min", "--config={x: {uniform: [0, 1]}}")
        self.ended(self.start(RUNG, "run", *goal, "--num-samples=5100", *program))
        self.show()
        self.assertIn("5,100 trials", self.texts("header p")[0])
        self.assertRegex(self.texts("#left-out")[0], r"It has [\d,]+ of 5,100 trials: the best")
        trials = self.trials()
        ranked = sorted(trials, key=lambda trial: trial["last_result"]["loss"])
        self.assertEqual(self.column("trial"), [trial["trial_id"] for trial in ranked[:100]])
        records = [loss for _, loss in self.series("best-so-far")["Best"]]
        self.assertEqual(records[-1], ranked[0]["last_result"]["loss"])

    def test_without_an_objective_it_says_what_to_give(self):
        self.descend("--num-samples=3", "--stop={training_iteration: 2}")
        self.show()
        self.assertIn("--metric", self.texts("#best")[0])
        self.assertEqual(len(self.column("loss")), 3)
        self.show("--metric=cost", "--mode=min")
        self.assertRegex(self.texts("#best .figure")[0], r"^cost \d")

        misspelt = ("rung_results/default", "--metric=los", "--mode=min")
        self.ended(self.start(RUNG, "report", *misspelt), 0, "no best config")

        store = "rung_results/default/rung.db"
        self.ended(self.start(RUNG, "report", "rung_results/default", "--out", store), 2, ".html")
        self.assertEqual(len(self.trials()), 3)

    def test_a_watched_page_follows_the_run_and_then_rests(self):
        script = """echo 'RUNG {"loss": 2}'; until test -e released; do sleep 0.1; done
                    echo 'RUNG {"loss": 1}'"""
        watch, began = (RUNG, "report", "rung_results/default", "--watch"), time.monotonic()
        watcher = self.start(*watch)
        driver = self.start(RUNG, "run", "--metric=loss", "--mode=min", "--", "sh", "-c", script)
        page = self.dir / "rung_results/default/report.html"
        wait_for(lambda: page.exists() or watcher.poll() is not None, "the page")
        if not page.exists():
            # It waits ten seconds for a run to start, which a slow machine may exceed.
            self.assertGreaterEqual(time.monotonic() - began, 10, self.log())
            wait_for(self.trials, "the run")
            watcher = self.start(*watch)
            wait_for(page.exists, "the page")
        self.browser.get(page.as_uri())

        def glance():
            """One script reads it all, since the page may reload between two."""
            return self.browser.execute_script("""
                const texts = (css) => [...document.querySelectorAll(css)].map(e => e.textContent);
                const place = texts("#trials th").indexOf("status") + 1;
                const [best] = texts("#best .figure");
                const statuses = texts(`#trials td:nth-child(${place})`);
                return best && statuses.length ? [best, statuses, data.reloadSeconds] : null""")

        self.assertEqual(wait_for(glance, "the first result")[:2], ["loss 2", ["RUNNING"]])
        self.release()
        self.ended(driver)
        self.ended(watcher)
        # A page from just before the end has the last result too, and still reloads.
        wait_for(lambda: glance() == ["loss 1", ["TERMINATED"], None], "the page to rest")

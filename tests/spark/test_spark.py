"""Real Spark on the stand-in driver, with the settings that docs/clusters.md gives. `./dev spark` runs it."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
GUIDE = (HERE.parents[1] / "docs/clusters.md").read_text()
BUNDLE = Path(os.environ["CULPRIT_BUNDLE"])
STAND_IN = Path(os.environ["CULPRIT_BUILD"]) / "tests/stand_in"
PYSPARK = Path(os.environ["CULPRIT_PYSPARK"])


def block_under(heading):
    section = GUIDE.split(f"\n## {heading}\n")[1]
    return section.split("```sh\n")[1].split("```")[0].replace("\\\n", "")


def culprit(*arguments, exits=0):
    result = subprocess.run([BUNDLE / "bin/culprit", *arguments, "--json", "-"], capture_output=True)
    assert result.returncode == exits, result.stderr
    return json.loads(result.stdout)


class Cluster:
    """A master, its workers and one job, which keep to one folder and to the loopback interface."""

    def __init__(self, folder):
        self.folder = folder
        self.saved = folder / "traces"
        self.saved.mkdir()
        # Workers put their executors' folders in Spark's home.
        self.home = folder / "spark"
        self.home.mkdir()
        for part in ("bin", "jars", "python"):
            (self.home / part).symlink_to(PYSPARK / part)

    def guides_settings(self):
        (self.folder / "bundle").symlink_to(BUNDLE)
        subprocess.run(shlex.split(block_under("Prepare").splitlines()[-1]), cwd=self.folder, check=True)
        first, *settings, last = shlex.split(block_under("Spark standalone"))
        assert (first, last) == ("spark-submit", "ARGUMENTS")
        return [setting.replace("/mnt/traces", shlex.quote(str(self.saved))) for setting in settings]

    def submit(self, *settings, executors=2, exits=0):
        own = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.master.rest.enabled": "false",
            # Waiting for all executors gives each a task.
            "spark.cores.max": executors,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
            "spark.task.maxFailures": 1,
            "spark.executorEnv.CULPRIT_CUPTI": STAND_IN / "libcupti.so.13",
        }
        command = [self.home / "bin/spark-submit", "--master", f"local-cluster[{executors},1,1024]"]
        command += [word for name, value in own.items() for word in ("--conf", f"{name}={value}")]
        command += [*settings, "--jars", STAND_IN / "stand_in.jar", HERE / "job.py"]
        environment = {name: os.environ[name] for name in ("PATH", "JAVA_HOME")} | {
            "HOME": str(self.folder),
            "SPARK_HOME": str(self.home),
            "SPARK_LOCAL_DIRS": str(self.folder),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "PYSPARK_PYTHON": sys.executable,
            # The optimising compiler only slows so short a job.
            "JAVA_TOOL_OPTIONS": f"-XX:TieredStopAtLevel=1 -Djava.io.tmpdir={self.folder}",
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=self.folder, env=environment, process_group=0, **pipes) as job:
            try:
                output, log = job.communicate(timeout=240)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(job.pid, signal.SIGKILL)
        assert job.returncode == exits, output + log
        return output

    def executors(self):
        """Leaves out those that a worker starts during the shutdown, which never get the job."""
        return sorted(jar.parent for jar in self.home.glob("work/app-*/*/stand_in.jar"))


def said_by(executor):
    return re.findall(r"^culprit: (.*)", (executor / "stderr").read_text(), re.MULTILINE)


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path)


def test_each_executor_records_and_the_result_is_unchanged(cluster, tmp_path_factory):
    plain = Cluster(tmp_path_factory.mktemp("plain")).submit(executors=1)
    assert plain == f"{list(range(1, 101))}\n"
    assert cluster.submit(*cluster.guides_settings()) == plain

    launches = {}
    for executor in cluster.executors():
        assert (executor / "culprit/lib/libculprit.so").is_file()
        (trace,) = executor.glob("*.culprit")
        assert said_by(executor) == [f"recording in flight mode to {trace}, a ring of 64 MiB"]
        shown = culprit("show", trace, "--kind", "launch")
        launches[shown["trace"]["pid"]] = len(shown["operations"])
    assert len(launches) == 2
    assert min(launches.values()) > 0
    assert sum(launches.values()) == 5050
    assert list(cluster.saved.iterdir()) == []


def test_the_fire_drill_leaves_a_report_in_the_log_and_a_saved_trace(cluster):
    drill = shlex.split(block_under("Fire drill"))
    assert "the GPU counted" in cluster.submit(*cluster.guides_settings(), *drill, executors=1, exits=1)

    (executor,) = cluster.executors()
    said = said_by(executor)
    assert sum(line.startswith("fault: ") for line in said) == 1
    assert any("standin.Job.countRows" in line for line in said)
    (finding,) = culprit("explain", cluster.saved, exits=1)["findings"]
    assert "injected" in finding["summary"]

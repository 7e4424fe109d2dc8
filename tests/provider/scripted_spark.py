"""A stand-in for spark-submit, for what real Spark cannot be made to do here, or not on cue.

It records each call, and then follows the next step of its script. Run as a program, this file is that spark-submit.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path


class ScriptedSpark:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.add_command("spark-submit", f'exec "{sys.executable}" -IS "{__file__}" "{folder}" "$@"')
        self.script()

    def add_command(self, name, body):
        (self.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.folder / name).chmod(0o755)

    def script(self, *steps):
        """One step a call; the last is repeated. A step is a result to deliver, or a dict of the keys in ``main``."""
        steps = [step if isinstance(step, dict) else {"deliver": step.to_dict()} for step in steps]
        (self.folder / "script.json").write_text(json.dumps(steps or [{}]))

    @property
    def calls(self):
        return [json.loads(path.read_text()) for path in sorted(self.folder.glob("call-*.json"))]

    @property
    def requests(self):
        return [call["request"] for call in self.calls]


def option(call, name):
    """Every value that a call's command line gives that option."""
    return [value for flag, value in zip(call["argv"], call["argv"][1:], strict=False) if flag == name]


def main(folder, argv):
    number = len(list(folder.glob("call-*.json")))
    steps = json.loads((folder / "script.json").read_text())
    step = steps[min(number, len(steps) - 1)]
    call = {"argv": argv, "environment": dict(os.environ), "pid": os.getpid()}
    call["zip"] = shutil.copy(option(call, "--py-files")[0].split(",")[0], folder / f"call-{number:02}.zip").as_posix()
    request = call["request"] = json.loads(zipfile.ZipFile(call["zip"]).read("sparkdq_staged/request.json"))
    (folder / f"call-{number:02}.json").write_text(json.dumps(call))
    print(step.get("say", "submitted"), flush=True)
    if "deliver" in step:
        text = json.dumps({"attempt": request["attempt"], **step["deliver"]})
        result = Path(request["result"].replace(*step.get("mount", ["file://", ""])))
        result.parent.mkdir(parents=True, exist_ok=True)
        result.write_text(text[: step.get("cut_at")])
    if "driver" in step:
        run_driver(folder / f"container-{number}", call, **step["driver"])
    time.sleep(step.get("hang", 0))
    return step.get("exit", 0)


def run_driver(container, call, spark_submit, environment):
    """What a cluster does: copy the job and its zip into an empty folder, and start real Spark there."""
    container.mkdir()
    *_, job, flag = call["argv"]
    shipped = [Path(shutil.copy(path, container)).name for path in (option(call, "--py-files")[0], job)]
    shutil.rmtree(Path(job).parent)
    command = [spark_submit, "--master", "local[1]", "--conf", "spark.ui.enabled=false", "--py-files", *shipped, flag]
    subprocess.run(command, cwd=container, env=environment, check=True)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))

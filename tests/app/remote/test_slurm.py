"""A suite through a real Slurm of one node, in namespaces of its own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support.cli import BUILD, DEMO, write

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(
        not shutil.which("slurmctld") or os.geteuid() != 0, reason="it needs slurm-wlm, and root"
    ),
]

CONFIGURATION = """ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
AuthInfo=socket={0}/munge.socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobCompType=jobcomp/filetxt
JobCompLoc={0}/jobs
SlurmdParameters=config_overrides
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
NodeName=node NodeAddr=127.0.0.1 CPUs=1
PartitionName=boards Nodes=node Default=YES State=UP
"""
# Slurm resolves addresses only on a machine that has one beside 127.0.0.1.
CLUSTER = """set -e
hostname node
ip link set lo up && ip address add 127.0.0.2/8 dev lo
echo '127.0.0.1 node localhost' >hosts && mount --bind hosts /etc/hosts
head -c 128 /dev/urandom >munge.key && chmod 600 munge.key
munged --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" \
    --pid-file="$PWD/munge.pid" --log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"
mkdir state spool
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &
until sinfo --noheader --format %t | grep -qx idle; do sleep 0.2; done
"$@"
until [ -z "$(squeue --noheader)" ]; do sleep 0.2; done
"""


@pytest.mark.parametrize(
    "where", [("--partition boards", "--jobs", "2"), ("--nodelist {target}", "--target", "node")]
)
def test_each_row_is_a_job(headroom, tmp_path, monkeypatch, where):
    monkeypatch.setenv(
        "SLURM_CONF", str(write(tmp_path / "slurm.conf", CONFIGURATION.format(tmp_path)))
    )
    suite = write(
        "suite.yml",
        yaml.dump({"rows": [str(DEMO / "scenario.yml")], "matrix": {"benchmark.batch": [1, 2, 4]}}),
    )
    alone = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
    launcher = ["--launcher", f"srun --unbuffered --exclusive {where[0]}", *where[1:]]
    command = [
        BUILD / "bin/headroom",
        "run",
        suite,
        "--iterations",
        "100",
        "--out",
        "out",
        *launcher,
    ]
    subprocess.run([*alone, "sh", "-c", CLUSTER, "-", *command], check=True, timeout=300)
    rows = json.loads(Path("out/result.json").read_text())["suite"]
    assert [row["status"] for row in rows] == ["done"] * 3
    assert all(row["quality"]["value"] > 0.8 for row in rows)
    assert json.loads(Path("out", rows[0]["result"]).read_text())["context"]["target"] == "node"
    assert Path("jobs").read_text().count("JobState=COMPLETED") == 3

"""Workers on another machine, cut off from PostgreSQL and Redis and joined again.

The host and the other machine are two network namespaces, which end with this program. Each server
has its own cable and SSH tunnel, so that it can be cut alone. Needs root on Linux, `ip` and `sshd`.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import corrpower
from benchmarks.timing import scratch_database
from tests.support.programs import programs
from tests.support.servers import eventually
from tests.support.service import CORRPOWER, Service
from tests.support.specs import counts, spec

# Longer than the lease, and than the tunnel's patience.
OUTAGE_SECONDS = 45
SSH_OPTIONS = "-o ServerAliveInterval=5 -o ConnectTimeout=5 -o ExitOnForwardFailure=yes"


def run(command, prefix=()):
    subprocess.run([*prefix, *shlex.split(command)], check=True)


def other_machine(service):
    """Gives the words that run a command there."""
    holder = service.start("sleep", "infinity", program=["unshare", "--net"]).popen.pid
    eventually(lambda: not Path(f"/proc/{holder}/ns/net").samefile("/proc/self/ns/net"))
    there, key = ["nsenter", f"--net=/proc/{holder}/ns/net"], service.folder / "key"
    run("ip link set lo up", there)
    run(f"ssh-keygen -q -t ed25519 -N '' -f {key}")
    known = service.folder / "known_hosts"
    known.write_text(f"* {key.with_suffix('.pub').read_text()}")
    Path("/run/sshd").mkdir(exist_ok=True)
    access = f"-o AuthorizedKeysFile={key}.pub -o StrictModes=no -o PasswordAuthentication=no"
    service.start(*f"/usr/sbin/sshd -D -e -f /dev/null -h {key} {access}".split(), program=[])
    for net, cable in enumerate(("postgres", "redis")):
        run(f"ip link add {cable} type veth peer name {cable} netns {holder}")
        for end, side in enumerate(((), there), 1):
            run(f"ip address add 10.0.{net}.{end}/24 dev {cable}", side)
            run(f"ip link set {cable} up", side)
        port = getattr(service, cable).port
        login = f"-F none -i {key} -o UserKnownHostsFile={known} 10.0.{net}.1"
        tunnel = f"ssh -N {SSH_OPTIONS} -L {port}:127.0.0.1:{port} {login}"
        service.start("sh", "-c", f"while :; do {tunnel}; sleep 2; done", program=there)
    return there


def cut(service, cables, seed):
    document = spec(seed=seed, replicates=12_000, tests=["slow", "kendall"])
    study_id = service.client.submit(document).id

    def all_slots_work():
        leased = "SELECT count(*) FROM chunks WHERE lease_until > date_part('epoch', now())"
        return service.query(leased) == [(3,)]

    eventually(all_slots_work)
    for cable in cables:
        run(f"ip link set {cable} down")
    time.sleep(OUTAGE_SECONDS)
    during = service.client.status(study_id)
    assert not during.finished
    for cable in cables:
        run(f"ip link set {cable} up")
    joined = time.monotonic()
    eventually(all_slots_work, 120)
    seconds = time.monotonic() - joined
    service.client.wait(study_id, progress=False).raise_unless_done()
    with scratch_database():
        same = document | {"tests": [{"name": "pearson", "label": "slow"}, "kendall"]}
        assert counts(service.client.results(study_id)) == counts(corrpower.run(same))
    print(f"Without {' and '.join(cables)}: {during.warnings}")
    print(f"  all slots work {seconds:.0f} s after the cut ends; counts equal", flush=True)


def main():
    if sys.argv[1:] != ["inside"]:
        programs("servers")  # while there is a network to fetch them from
        os.execvp("unshare", ["unshare", "--net", sys.executable, "-m", __spec__.name, "inside"])
    run("ip link set lo up")
    with tempfile.TemporaryDirectory() as folder, Service(Path(folder)) as service:
        remote = [*other_machine(service), *CORRPOWER]
        service.start("scheduler")
        service.await_api()
        service.await_workers(
            *[service.start("worker", "--concurrency", slots, program=remote) for slots in (1, 2)]
        )
        for seed, cables in enumerate((["postgres"], ["redis"], ["postgres", "redis"])):
            cut(service, cables, seed)


if __name__ == "__main__":
    main()

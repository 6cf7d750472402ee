"""Runs a target so that neither it nor its children outlive the process that asked for it.

    python guard.py OWNER_PID COMMAND [ARGUMENT ...]

A process that is killed outright cannot clean up, so this one stands between it and the target.
The target gets the standard streams themselves: no byte passes through here. The exit code is the
target's, or 128 plus its signal, as in a shell. This file imports nothing of logsluice, to start
quickly.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

GRACE_SECONDS = 1.0

_CANNOT_START = 127
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def end_descendants(pid: int) -> None:
    """Asks every process below `pid` to end, and kills those that remain after the grace."""
    import psutil  # Here, so that the target's start does not wait for it.

    deadline = time.monotonic() + GRACE_SECONDS
    asked: set[psutil.Process] = set()
    while time.monotonic() < deadline + GRACE_SECONDS:
        try:
            found = asked.union(psutil.Process(pid).children(recursive=True))
        except psutil.NoSuchProcess:
            found = asked
        alive = False
        for process in found:
            with contextlib.suppress(psutil.Error):
                if process.status() != psutil.STATUS_ZOMBIE:
                    alive = True
                    if time.monotonic() > deadline:
                        process.kill()
                    elif process not in asked:
                        process.terminate()
        if not alive:
            return
        asked = found
        time.sleep(0.01)


if sys.platform == "win32":
    import win32api
    import win32job

    _job = win32job.CreateJobObject(None, "")

    def _start(command: list[str]) -> subprocess.Popen[bytes]:
        # Children inherit the job, and Windows ends them all when this process goes.
        kind = win32job.JobObjectExtendedLimitInformation
        limits = win32job.QueryInformationJobObject(_job, kind)
        limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(_job, kind, limits)
        win32job.AssignProcessToJobObject(_job, win32api.GetCurrentProcess())
        return subprocess.Popen(command, stdin=0, stdout=1, stderr=2)

    def _wait_for_owner(owner: int) -> None:
        import psutil

        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(owner).wait()

    def _wait_for_target(target: subprocess.Popen[bytes]) -> int:
        return target.wait()

else:

    def _start(command: list[str]) -> subprocess.Popen[bytes]:
        if sys.platform != "linux":
            return subprocess.Popen(command, process_group=0)
        prctl = ctypes.CDLL(None).prctl
        # Orphans become our children, so that a daemon is found too.
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        return subprocess.Popen(
            command,
            process_group=0,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0),
        )

    def _wait_for_owner(owner: int) -> None:
        while os.getppid() == owner:
            time.sleep(0.1)

    def _wait_for_target(target: subprocess.Popen[bytes]) -> int:
        while (ended := os.wait())[0] != target.pid:
            pass
        code = os.waitstatus_to_exitcode(ended[1])
        return code if code >= 0 else 128 - code


def _sweep(target: subprocess.Popen[bytes]) -> None:
    if sys.platform == "linux":
        # Every orphan becomes our child, so without children there is nothing to search for.
        with contextlib.suppress(ChildProcessError):
            os.waitpid(-1, os.WNOHANG)
            end_descendants(os.getpid())
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        return
    end_descendants(os.getpid())
    if sys.platform != "win32":
        # Orphans are not our children here, but most are still in the target's group.
        with contextlib.suppress(OSError):
            os.killpg(target.pid, signal.SIGKILL)


def _main(owner: int, program: str, arguments: list[str]) -> int:
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        target = _start([shutil.which(program) or program, *arguments])
    except OSError as error:
        hint = " Give its arguments apart from the command." if " " in program else ""
        print(f"The command cannot be started: {error.strerror}.{hint}", file=sys.stderr)
        return _CANNOT_START

    def watch_owner() -> None:
        _wait_for_owner(owner)
        end_descendants(os.getpid())

    try:
        # Our copies would hide it from the owner when the target closes its own.
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        threading.Thread(target=watch_owner, daemon=True).start()
        return _wait_for_target(target)
    finally:
        _sweep(target)


if __name__ == "__main__":
    sys.exit(_main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))

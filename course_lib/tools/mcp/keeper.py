"""A script that runs a server, and kills all that the server started once it or its owner ends.

A killed kernel runs no exit hooks, and a server that hangs never notices that its input closed.
The SDK starts this script in a process group of its own. On Windows, its job object does the same.
"""

import os
import signal
import subprocess
import sys
import time

if __name__ == "__main__" and sys.platform != "win32":
    owner, *command = sys.argv[1:]
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(str(error))
    os.close(0)
    os.close(1)
    while os.getppid() == int(owner) and server.poll() is None:
        time.sleep(0.05)
    try:
        if server.returncode is not None:
            print(f"(exit code {server.returncode})", file=sys.stderr, flush=True)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)

import subprocess
import sys


def run_python(*arguments, **options):
    """The output of a new interpreter, given a script or other arguments."""
    if len(arguments) == 1 and isinstance(arguments[0], str):
        arguments = ("-c", *arguments)
    done = subprocess.run([sys.executable, *arguments], capture_output=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout

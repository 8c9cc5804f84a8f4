"""How the daemon's processes set up logging and the garbage collector."""

import gc
import logging
import os


def start_logging() -> None:
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(format=stamp + "%(message)s", level=logging.WARNING)
    # No line shows its thread, process or caller; the logging HOWTO gives these switches.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    logging._srcfile = None
    logging.getLogger("gateway").setLevel(logging.INFO)


def settle() -> None:
    """Call this once the process has started."""
    gc.freeze()  # what is loaded by now stays, and need not be looked through again
    gc.set_threshold(20_000)  # at the default of 700, mail in hand is looked through many times

"""Makes one system call of a command fail, by way of strace."""

import itertools


def each_injection(call, fault, log):
    """Gives words to put before a command, which then suffers `fault` at its first such call, at
    its second, and so on. Each thread and process counts for itself. The last run is spared."""
    for number in itertools.count(1):
        watch = "-f", "-qq", "-o", log, "-e", f"trace={call}"
        yield "strace", *watch, "-e", f"inject={call}:{fault}:when={number}"
        trace = log.read_text()
        if "(INJECTED)" not in trace and "--- SIGINT" not in trace:
            assert number > 1, f"the command never calls {call}"
            return

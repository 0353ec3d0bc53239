"""HiGHS, OR-Tools and PuLP, each run in a child process that can be killed."""

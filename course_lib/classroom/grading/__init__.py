"""Grading: find the submissions, run each in a process of its own, and report.

In the teacher's process, in this order:
    files, submissions   what was handed in, and whose it is
    notebook             a notebook's cells, and its chapter
    supervisor, process  start workers, and watch them
    report               the gradebook, the summary and the feedback
For each notebook:
    keeper               starts the worker, and ends all that it leaves behind
    confinement, linux   what the worker may touch
    worker, statements   run the code, and judge the answers
    lending              a container for a check, where the worker has only Monty
"""

"""A solution for each exercise, written as a learner would write it in a cell."""

"""gputree beside its peers. Each suite is a module whose `run` returns one dict per measurement."""

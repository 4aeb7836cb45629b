// Temporal's worker maps a stack trace to its source for every promise that a workflow makes, which is a third of the
// cost of a short workflow. A run's state is in its journal, so nothing here reads those traces.
Error.stackTraceLimit = 0;

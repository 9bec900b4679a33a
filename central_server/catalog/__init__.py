"""The central's rows: snapshots of a graph, transactions, jobs, counters and the layers' log."""

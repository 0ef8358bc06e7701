"""Clusters of real processes on this machine: Ballast, and Apache Kafka to compare it with."""

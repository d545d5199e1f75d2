//! Scheduler simulation, and advice from it.

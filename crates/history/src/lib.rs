//! Readers of job histories.

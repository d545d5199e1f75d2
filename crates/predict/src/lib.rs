//! Run-time prediction by instance-based learning.

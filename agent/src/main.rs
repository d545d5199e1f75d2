//! Measures and classifies the jobs on a compute node.

fn main() {}

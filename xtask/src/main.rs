//! Set-up, tests, the demo, benchmarks and packages.

fn main() {}
